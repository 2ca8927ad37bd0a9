# Scheduled deployments of the example jobs, for a team with a Prefect server of its own. From this folder:
#
#   export DO_NOT_TRACK=1
#   prefect worker start --pool plumbstat --type process    # makes the pool, and keeps running
#   prefect deploy --all
#
# The worker needs Plumbstat installed, and this folder at the same path. On one machine, `plumbstat serve`
# needs neither this file nor a worker.
name: plumbstat

# A run is a new process, so the paths that it is given must be absolute.
build:
  - prefect.deployments.steps.run_shell_script:
      id: here
      script: pwd
      stream_output: false

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /

definitions:
  deployment: &deployment
    entrypoint: plumbstat.flows.job.run_job
    work_pool:
      name: plumbstat
      job_variables:
        env: {DO_NOT_TRACK: "1"}

deployments:
  - <<: *deployment
    name: houses
    schedules: [{cron: "0 6 * * MON", timezone: America/Chicago}]
    parameters: {job_file: "{{ here.stdout }}/data/houses.yaml", out: "{{ here.stdout }}/reports"}

  - <<: *deployment
    name: credit
    schedules: [{cron: "0 6 1 * *", timezone: Europe/Berlin}]
    parameters: {job_file: "{{ here.stdout }}/data/credit.yaml", out: "{{ here.stdout }}/reports"}

  - <<: *deployment
    name: airpassengers
    schedules: [{cron: "0 6 2 * *", timezone: UTC}]
    parameters: {job_file: "{{ here.stdout }}/data/airpassengers.yaml", out: "{{ here.stdout }}/reports"}

  - <<: *deployment
    name: retail
    schedules: [{cron: "0 7 5 * *", timezone: Australia/Sydney}]
    parameters: {job_file: "{{ here.stdout }}/data/retail.yaml", out: "{{ here.stdout }}/reports"}

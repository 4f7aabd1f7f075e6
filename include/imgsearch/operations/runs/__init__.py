"""Running the steps: from the command line, from Airflow's tasks, and again in a backfill."""

"""This home's own Java, Solr, Airflow and web server."""

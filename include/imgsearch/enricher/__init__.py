"""The Search Enricher: documents and their metadata into Solr and IDOL."""

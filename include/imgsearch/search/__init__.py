"""From a request to Solr and back: ranking, blocks, history, export."""

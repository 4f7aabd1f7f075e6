"""The Search Enricher: documents and their metadata into Solr and IDOL. These names are what plugins may use."""

from imgsearch.enricher.document import Content, Document, Extracted, FileType, Rejected

__all__ = ["Content", "Document", "Extracted", "FileType", "Rejected"]

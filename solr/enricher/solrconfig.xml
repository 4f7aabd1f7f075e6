<?xml version="1.0" encoding="UTF-8"?>
<config>
  <luceneMatchVersion>10.3</luceneMatchVersion>
  <schemaFactory class="ClassicIndexSchemaFactory"/>

  <!-- The update log makes an accepted document safe at once. It is searchable after Commit, or within a minute. -->
  <updateHandler class="solr.DirectUpdateHandler2">
    <updateLog/>
    <autoCommit>
      <maxTime>15000</maxTime>
      <openSearcher>false</openSearcher>
    </autoCommit>
    <autoSoftCommit>
      <maxTime>60000</maxTime>
    </autoSoftCommit>
  </updateHandler>

  <query>
    <filterCache size="256" autowarmCount="0"/>
    <queryResultCache size="512" autowarmCount="0"/>
  </query>

  <requestHandler name="/select" class="solr.SearchHandler">
    <lst name="defaults">
      <str name="df">_text_</str>
    </lst>
  </requestHandler>
</config>

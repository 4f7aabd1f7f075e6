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
      <!-- A word without a field is looked for as it is written, and by its stem in each language. -->
      <str name="defType">edismax</str>
      <str name="qf">
        _text_
        title-da content-da title-de content-de title-en content-en title-es content-es
        title-fi content-fi title-fr content-fr title-it content-it title-nl content-nl
        title-no content-no title-pt content-pt title-ru content-ru title-sv content-sv
      </str>
    </lst>
  </requestHandler>
</config>

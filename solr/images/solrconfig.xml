<?xml version="1.0" encoding="UTF-8"?>
<config>
  <luceneMatchVersion>10.3</luceneMatchVersion>
  <schemaFactory class="ClassicIndexSchemaFactory"/>
  <codecFactory class="solr.SchemaCodecFactory"/>
  <directoryFactory name="DirectoryFactory" class="solr.NRTCachingDirectoryFactory"/>

  <!-- Only the index step's own commit opens a searcher, so warming is paid once a run. -->
  <updateHandler class="solr.DirectUpdateHandler2">
    <updateLog/>
    <autoCommit>
      <maxTime>60000</maxTime>
      <openSearcher>false</openSearcher>
    </autoCommit>
  </updateHandler>

  <query>
    <filterCache size="256" maxRamMB="256" autowarmCount="32"/>
    <queryResultCache size="2048" autowarmCount="0"/>
    <documentCache size="8192"/>
    <queryResultWindowSize>50</queryResultWindowSize>
    <queryResultMaxDocsCached>400</queryResultMaxDocsCached>
    <useColdSearcher>false</useColdSearcher>
  </query>

  <requestDispatcher>
    <httpCaching never304="true"/>
  </requestDispatcher>

  <requestHandler name="/select" class="solr.SearchHandler">
    <lst name="defaults">
      <str name="echoParams">none</str>
      <str name="wt">json</str>
      <str name="indent">false</str>
      <str name="df">imgCaption</str>
    </lst>
    <arr name="last-components"><str>spellcheck</str></arr>
  </requestHandler>

  <searchComponent name="spellcheck" class="solr.SpellCheckComponent">
    <str name="queryAnalyzerFieldType">plain</str>
    <lst name="spellchecker">
      <str name="name">default</str>
      <str name="classname">solr.DirectSolrSpellChecker</str>
      <str name="field">plain</str>
      <int name="minPrefix">0</int>
      <float name="accuracy">0.65</float>
    </lst>
  </searchComponent>
</config>

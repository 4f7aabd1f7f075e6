<?xml version="1.0" encoding="UTF-8"?>
<!-- One Solr document per section. docs/enricher.md describes the fields. -->
<schema name="enricher" version="1.7">
  <uniqueKey>id</uniqueKey>

  <field name="id" type="string" required="true"/>
  <field name="reference_s" type="string"/>
  <field name="section_i" type="int"/>
  <field name="_version_" type="long" indexed="false" stored="false"/>
  <field name="_root_" type="string" stored="false" docValues="false"/>

  <!-- Every word of a document, in any language, as it is written. -->
  <field name="_text_" type="text" stored="false" multiValued="true"/>
  <copyField source="*" dest="_text_"/>

  <field name="title" type="text"/>
  <field name="content" type="text"/>
  <field name="title-nl" type="text_nl"/>
  <field name="content-nl" type="text_nl"/>
  <field name="title-en" type="text_en"/>
  <field name="content-en" type="text_en"/>
  <field name="title-de" type="text_de"/>
  <field name="content-de" type="text_de"/>
  <field name="title-fr" type="text_fr"/>
  <field name="content-fr" type="text_fr"/>
  <field name="title-es" type="text_es"/>
  <field name="content-es" type="text_es"/>
  <field name="title-pt" type="text_pt"/>
  <field name="content-pt" type="text_pt"/>
  <field name="title-it" type="text_it"/>
  <field name="content-it" type="text_it"/>
  <field name="title-sv" type="text_sv"/>
  <field name="content-sv" type="text_sv"/>
  <field name="title-da" type="text_da"/>
  <field name="content-da" type="text_da"/>
  <field name="title-no" type="text_no"/>
  <field name="content-no" type="text_no"/>
  <field name="title-fi" type="text_fi"/>
  <field name="content-fi" type="text_fi"/>
  <field name="title-ru" type="text_ru"/>
  <field name="content-ru" type="text_ru"/>
  <field name="title-ja" type="text_cjk"/>
  <field name="content-ja" type="text_cjk"/>
  <field name="title-ko" type="text_cjk"/>
  <field name="content-ko" type="text_cjk"/>
  <field name="title-zh" type="text_cjk"/>
  <field name="content-zh" type="text_cjk"/>
  <dynamicField name="title-*" type="text" multiValued="true"/>
  <dynamicField name="content-*" type="text" multiValued="true"/>

  <!-- Each #DREFIELD under its own name. -->
  <dynamicField name="*" type="value" multiValued="true"/>
  <field name="content-type" type="value" multiValued="true"/>
  <dynamicField name="*_l" type="long" multiValued="true"/>
  <dynamicField name="*_dt" type="date" multiValued="true"/>

  <fieldType name="string" class="solr.StrField"/>
  <fieldType name="int" class="solr.IntPointField"/>
  <fieldType name="long" class="solr.LongPointField"/>
  <fieldType name="date" class="solr.DatePointField"/>

  <!-- Matches exactly, sorts and facets as a string does, and takes a value of over 32,766 bytes as well. -->
  <fieldType name="value" class="solr.SortableTextField" omitNorms="true" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="keyword"/>
      <filter name="patternReplace" pattern="(?s)^(.{8000}).+" replacement="$1" replace="first"/>
    </analyzer>
  </fieldType>

  <!-- No stop words, so that any phrase can be found. -->
  <fieldType name="text" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <charFilter name="patternReplace" pattern="['’]" replacement=" "/>
      <tokenizer name="standard"/>
      <filter name="cjkWidth"/>
      <filter name="lowercase"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_cjk" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="cjkWidth"/>
      <filter name="lowercase"/>
      <filter name="cjkBigram"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_nl" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="Dutch"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_en" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="englishPossessive"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="English"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_de" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="German"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_fr" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="elision" ignoreCase="true"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="French"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_es" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="Spanish"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_pt" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="Portuguese"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_it" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="Italian"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_sv" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="Swedish"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_da" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="Danish"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_no" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="Norwegian"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_fi" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="Finnish"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_ru" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="snowballPorter" language="Russian"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>
</schema>

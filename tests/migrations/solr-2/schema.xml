<?xml version="1.0" encoding="UTF-8"?>
<!-- One document per image. The stemmer is filled from the settings when a collection is made. -->
<schema name="imgsearch-2" version="1.7">
  <uniqueKey>imgDigest</uniqueKey>
  <field name="_version_" type="long"/>
  <field name="imgDigest" type="key" docValues="true" required="true"/>

  <!-- Words. The default ranking scores `words`, which holds those of all the others. -->
  <field name="imgTitle" type="words" multiValued="true" stored="true"/>
  <field name="imgAlt" type="words" multiValued="true" stored="true"/>
  <field name="imgCaption" type="words" multiValued="true" stored="true"/>
  <field name="pageTitle" type="words" stored="true"/>
  <field name="imgUrlTokens" type="words"/>
  <field name="pageUrlTokens" type="words"/>
  <field name="words" type="words" multiValued="true"/>

  <!-- The words in the picture and in its file -->
  <field name="imgText" type="kept" multiValued="true"/>
  <field name="imgCreator" type="kept" multiValued="true"/>
  <field name="imgRights" type="kept" multiValued="true"/>
  <field name="imgDescription" type="kept" multiValued="true"/>
  <field name="imgKeywords" type="kept" multiValued="true"/>
  <field name="imgTaken" type="long"/>
  <field name="textModel" type="key" indexed="false" docValues="true"/>
  <field name="hasText" type="key" docValues="true"/>
  <field name="drawnWords" type="words" multiValued="true"/>
  <field name="creditWords" type="words" multiValued="true"/>
  <field name="fileWords" type="words" multiValued="true"/>

  <!-- Every word without its stemming, for prefixes and spelling. -->
  <field name="plain" type="plain" multiValued="true" omitTermFreqAndPositions="true" omitNorms="true"/>
  <copyField source="words" dest="plain"/>
  <copyField source="*Words" dest="plain"/>

  <!-- The oldest sighting. Times are yyyyMMddHHmmss, as numbers. -->
  <field name="imgSrc" type="kept"/>
  <field name="imgTstamp" type="long" indexed="true"/>
  <field name="pageURL" type="kept"/>
  <field name="pageTstamp" type="long"/>
  <field name="pageHost" type="key" indexed="false" docValues="true"/>

  <!-- Filters and their counts -->
  <field name="collection" type="key" multiValued="true" docValues="true"/>
  <field name="sites" type="key" multiValued="true" docValues="true"/>
  <field name="domains" type="key" multiValued="true"/>
  <field name="days" type="int" multiValued="true" indexed="true"/>
  <field name="years" type="key" multiValued="true" docValues="true"/>
  <field name="sighted" type="key" multiValued="true" docValues="true"/>
  <field name="firstCapture" type="long" indexed="true"/>
  <field name="lastCapture" type="long" indexed="true"/>
  <field name="imgMimeType" type="key" docValues="true"/>
  <field name="imgWidth" type="int"/>
  <field name="imgHeight" type="int"/>
  <field name="size" type="key" docValues="true"/>
  <field name="kind" type="key" docValues="true"/>
  <field name="color" type="key" docValues="true"/>

  <!-- Takedown and embargo: every domain and the newest time among the sightings that were merged -->
  <field name="imgDomains" type="key" multiValued="true"/>
  <field name="hostsCut" type="key"/>
  <field name="newest" type="long" indexed="true"/>

  <!-- Popularity and ranking -->
  <field name="matchingImages" type="long"/>
  <field name="matchingPages" type="long"/>
  <field name="matchingSites" type="long"/>
  <field name="imagesInOriginalPage" type="int"/>
  <field name="imageMetadataChanges" type="long"/>
  <field name="pageMetadataChanges" type="long"/>
  <field name="prior" type="float"/>

  <!-- Scores. `unsafe` is porn + hentai, or a person's verdict as 0 or 1. Without a score it is absent. -->
  <field name="drawing" type="float"/>
  <field name="hentai" type="float"/>
  <field name="neutral" type="float"/>
  <field name="porn" type="float"/>
  <field name="sexy" type="float"/>
  <field name="unsafe" type="float" indexed="true"/>
  <field name="verdict" type="key" docValues="true"/>
  <field name="model" type="key" docValues="true"/>

  <!-- What the picture shows, and its near-duplicates -->
  <field name="vector" type="vector_scalar" indexed="true" stored="false"/>
  <field name="vectorModel" type="key" docValues="true"/>
  <field name="group" type="key" docValues="true"/>

  <!-- Where the bytes are, and which run sent the document -->
  <field name="thumbnail" type="kept"/>
  <field name="source" type="kept"/>
  <field name="indexRun" type="key"/>

  <fieldType name="key" class="solr.StrField" indexed="true" stored="false" docValues="false"/>
  <fieldType name="kept" class="solr.StrField" indexed="false" stored="true" docValues="false"/>
  <fieldType name="int" class="solr.IntPointField" indexed="false" stored="false" docValues="true"/>
  <fieldType name="long" class="solr.LongPointField" indexed="false" stored="false" docValues="true"/>
  <fieldType name="float" class="solr.FloatPointField" indexed="false" stored="false" docValues="true"/>
  <fieldType name="vector_scalar" class="solr.ScalarQuantizedDenseVectorField" vectorDimension="768"
             similarityFunction="cosine" bits="7"/>
  <fieldType name="vector_binary" class="solr.BinaryQuantizedDenseVectorField" vectorDimension="768"
             similarityFunction="cosine"/>

  <fieldType name="plain" class="solr.TextField" stored="false">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="icuFolding" filter="[^[:Hiragana:][:Katakana:][:Han:][:Thai:][:Lao:]\u30FC]"/>
    </analyzer>
  </fieldType>

  <!-- index/_analysis.py fills in the stemmers. Case and accents are folded away, but Kana and Thai keep
       their marks, which tell words apart. Every archive holds English, so 's goes whatever the language.

       Scripts without spaces are matched as phrases: Thai, Lao, Burmese and Khmer of letters, and Chinese, Japanese and
       Korean of bigrams. The index also has their single letters, so there a run is one position longer than its
       bigrams. A query makes that up with an accent (U+02C7) after each run, which folds to nothing and leaves a gap. -->
  <fieldType name="words" class="solr.TextField" stored="false" positionIncrementGap="100"
             autoGeneratePhraseQueries="true">
    <analyzer type="index">
      <charFilter name="cjkWidth"/>
      <charFilter name="icuNormalizer2" form="nfc"/>
      <charFilter name="patternReplace" pattern="([\u0E00-\u0EFF\u1000-\u109F\u1780-\u17FF&amp;&amp;\p{L}]\p{M}*)" replacement="$1 "/>
      <charFilter name="patternReplace" pattern="[\p{IsHan}\p{IsHiragana}\p{IsKatakana}\p{IsHangul}\u30FC]+" replacement=" $0 "/>
      <tokenizer name="standard"/>
      <filter name="cjkBigram" outputUnigrams="true"/>
      <filter name="englishPossessive"/>
      @COMPOUNDS@
      @EARLY_STEMMER@
      <filter name="icuFolding" filter="[^[:Hiragana:][:Katakana:][:Han:][:Thai:][:Lao:]\u30FC]"/>
      <filter name="length" min="1" max="1000"/>
      <filter name="arabicNormalization"/>
      <filter name="persianNormalization"/>
      @STEMMER@
    </analyzer>
    <analyzer type="query">
      <charFilter name="cjkWidth"/>
      <charFilter name="icuNormalizer2" form="nfc"/>
      <charFilter name="patternReplace" pattern="([\u0E00-\u0EFF\u1000-\u109F\u1780-\u17FF&amp;&amp;\p{L}]\p{M}*)" replacement="$1 "/>
      <charFilter name="patternReplace" pattern="[\p{IsHan}\p{IsHiragana}\p{IsKatakana}\p{IsHangul}\u30FC]+" replacement=" $0 "/>
      <charFilter name="patternReplace" pattern="[\p{IsHan}\p{IsHiragana}\p{IsKatakana}\p{IsHangul}\u30FC]{2,}" replacement="$0 &#x2C7;"/>
      <tokenizer name="standard"/>
      <filter name="cjkBigram" outputUnigrams="false"/>
      <filter name="englishPossessive"/>
      @EARLY_STEMMER@
      <filter name="icuFolding" filter="[^[:Hiragana:][:Katakana:][:Han:][:Thai:][:Lao:]\u30FC]"/>
      <filter name="length" min="1" max="1000"/>
      <filter name="arabicNormalization"/>
      <filter name="persianNormalization"/>
      @STEMMER@
    </analyzer>
  </fieldType>
</schema>

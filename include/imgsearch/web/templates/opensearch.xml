<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>{{ name[:16] }}</ShortName>
  <Description>{{ name }}</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image>{{ base }}/logo</Image>
  <Url type="text/html" template="{{ base }}/?q={searchTerms}"/>
  <Url type="application/json" indexOffset="0" template="{{ base }}/imagesearch?q={searchTerms}&amp;offset={startIndex?}&amp;maxItems={count?}"/>
</OpenSearchDescription>

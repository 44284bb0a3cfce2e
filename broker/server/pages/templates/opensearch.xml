<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>topicbroker</ShortName>
  <Description>Search the databases that know your topic</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image width="16" height="16" type="image/svg+xml">{{ origin }}{{ static("icon.svg") }}</Image>
  <Url type="text/html" method="get" template="{{ origin }}/?q={searchTerms}"/>
</OpenSearchDescription>

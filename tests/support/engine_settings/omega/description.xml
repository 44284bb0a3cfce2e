<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>@name@</ShortName>
  <Description>Search the stories</Description>
  <Url type="text/html" template="http://127.0.0.1:@port@/cgi-bin/omega?P={searchTerms}"/>
  <Url type="application/rss+xml" indexOffset="0"
    template="http://127.0.0.1:@port@/cgi-bin/omega?FMT=opensearch&amp;RAWSEARCH=1&amp;DEFAULTOP=or&amp;P={searchTerms}&amp;HITSPERPAGE={count?}&amp;TOPDOC={startIndex?}&amp;LANG={language?}"/>
</OpenSearchDescription>

<dom>
  <input><xmlreader level="1"/></input>
  <extract><xslt stylesheet="index.xsl"/></extract>
  <retrieve name="dc"/>
  <retrieve name="marcxml"><xslt stylesheet="marc.xsl"/></retrieve>
</dom>

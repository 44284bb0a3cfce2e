<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform"
    xmlns="http://www.loc.gov/MARC21/slim" xmlns:dc="http://purl.org/dc/elements/1.1/">
  <x:template match="/*">
    <record>
      <controlfield tag="001"><x:value-of select="dc:identifier[1]"/></controlfield>
      <datafield tag="245"><subfield code="a"><x:value-of select="dc:title"/> /</subfield></datafield>
      <datafield tag="520"><subfield code="a"><x:value-of select="dc:description"/></subfield></datafield>
      <datafield tag="650"><subfield code="a"><x:value-of select="dc:subject"/>.</subfield></datafield>
      <datafield tag="856"><subfield code="u"><x:value-of select="dc:identifier[2]"/></subfield></datafield>
    </record>
  </x:template>
</x:stylesheet>

<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform"
    xmlns:z="http://indexdata.com/zebra-2.0" xmlns:dc="http://purl.org/dc/elements/1.1/">
  <x:template match="/*">
    <z:record>
      <z:index name="any:w"><x:value-of select="concat(dc:title, ' ', dc:description)"/></z:index>
    </z:record>
  </x:template>
</x:stylesheet>

<yazgfs>
  <listen id="loopback">tcp:127.0.0.1:@port@</listen>
  <server listenref="loopback">
    <config>zebra.cfg</config>
    <cql2rpn>/usr/share/yaz/etc/pqf.properties</cql2rpn>
    <explain xmlns="http://explain.z3950.org/dtd/2.0/">
      <schemaInfo><schema name="dc"/><schema name="marcxml"/></schemaInfo>
    </explain>
  </server>
</yazgfs>

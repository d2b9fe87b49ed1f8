<!-- Every element is described in /usr/share/doc/womp/docs/configuration.md.
     After an edit, run "systemctl reload womp"; a changed address takes a restart. -->
<config>
  <listen>127.0.0.1:9667</listen>
  <http>127.0.0.1:9668</http>
  <stomp>127.0.0.1:61613</stomp>
  <openwire>off</openwire>
  <rules>/etc/womp/rules</rules>
</config>

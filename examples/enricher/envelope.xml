<autn:import xmlns:autn="http://schemas.autonomy.com/aci/">
  <autn:document><autn:fetch url="nota.pdf"/></autn:document>
  <autn:envelope><autn:stubidx><![CDATA[
    #DREREFERENCE http://www.example.org/nota
    #DREFIELD PUBDATE="3 maart 2010"
  ]]></autn:stubidx></autn:envelope>
</autn:import>

<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE article [
<!ENTITY firm "Orchard &amp; Sons">
<!ATTLIST section id ID #IMPLIED>
]>
<article lang="en">
  <articleinfo>
    <title>Packing fruit for &firm;</title>
    <subtitle>From the tree to the lorry</subtitle>
    <corpauthor>The packing shed</corpauthor>
    <copyright><year>2024</year><year>2025</year><holder>&firm;</holder></copyright>
    <abstract><para>How crates are filled, weighed and labelled — café orders included.</para></abstract>
    <keywordset><keyword>pears</keyword><keyword>crates</keyword></keywordset>
    <revhistory><revision><revnumber>2</revnumber><date>May</date><revremark>Quinces.</revremark></revision></revhistory>
  </articleinfo>

  <section id="crates">
    <title>Crates</title>
    <para>A <firstterm>crate</firstterm><indexterm><primary>crate</primary></indexterm> holds
      <emphasis>twelve</emphasis> kilos, <emphasis role="bold">never</emphasis> more.<footnote><para>Scales
      are checked <quote>every <quote>single</quote> day</quote>.</para></footnote> See <xref linkend="weights"/>,
      <xref linkend="labels"/> and <ulink url="https://example.com/a b?x=1&amp;y=é">the price list</ulink>.</para>
    <itemizedlist>
      <listitem><para>Line the crate.</para></listitem>
      <listitem>
        <para>Fill it:</para>
        <orderedlist numeration="lowerroman">
          <listitem><para>firm fruit below;</para></listitem>
          <listitem><para>ripe fruit on top.</para></listitem>
        </orderedlist>
      </listitem>
    </itemizedlist>
    <warning><para>Wet figs spoil a whole pallet.<indexterm><primary>fig</primary><secondary>wet</secondary></indexterm></para></warning>
    <table id="weights" frame="all">
      <title>Weights</title>
      <tgroup cols="3">
        <colspec colname="a" colwidth="2*"/><colspec colname="b" align="right" colwidth="1*"/><colspec colname="c" colwidth="1*"/>
        <thead><row><entry>Fruit</entry><entry namest="b" nameend="c">Kilos</entry></row></thead>
        <tbody>
          <row><entry morerows="1">Pear</entry><entry>12</entry><entry>full</entry></row>
          <row><entry>6</entry><entry>half<footnote><para>For cafés.</para></footnote></entry></row>
          <row><entry>Fig</entry><entry>&lt; 2</entry><entry/></row>
        </tbody>
      </tgroup>
    </table>
    <section id="labels">
      <title>Labels</title>
      <para>Run <command>label</command> <option>--crate</option> <replaceable>N</replaceable>, or press
        <keycombo><keycap>Ctrl</keycap><keycap>L</keycap></keycombo>. CO<subscript>2</subscript> is
        <trademark class="registered">Logged</trademark> in <filename>/var/log/shed</filename>.</para>
      <example>
        <title>A label</title>
        <programlisting>&lt;label crate="17"&gt;
  pears &amp;amp; quinces
&lt;/label&gt;</programlisting>
      </example>
      <cmdsynopsis><command>label</command><arg choice="opt">--crate <replaceable>N</replaceable></arg>
        <group choice="req"><arg>pear</arg><arg rep="repeat">fig</arg></group></cmdsynopsis>
      <figure><title>The shed</title>
        <mediaobject><imageobject><imagedata fileref="shed.png" width="50%"/></imageobject>
          <textobject><phrase>A "long" shed</phrase></textobject></mediaobject></figure>
    </section>
  </section>

  <section id="questions">
    <title>Questions</title>
    <variablelist>
      <varlistentry><term>Pallet</term><listitem><para>Forty crates.</para></listitem></varlistentry>
    </variablelist>
    <procedure><step><para>Weigh.</para><substeps><step><para>Tare first.</para></step></substeps></step><step><para>Load.</para></step></procedure>
    <qandaset defaultlabel="number">
      <qandaentry><question><para>May a crate be mixed?</para></question><answer><para>Only a <glossterm linkend="sampler">sampler</glossterm>.</para></answer></qandaentry>
    </qandaset>
    <blockquote><attribution>A sign in the shed</attribution><literallayout>Lift with the knees,
   not with the back.</literallayout></blockquote>
  </section>

  <appendix><title>Seasons</title><simplelist type="horiz" columns="2"><member>Pear</member><member>Autumn</member><member>Fig</member></simplelist></appendix>
  <glossary><glossentry id="sampler"><glossterm>Sampler</glossterm><glossdef><para>A crate of several kinds.</para></glossdef></glossentry></glossary>
  <bibliography><biblioentry><abbrev>Shed</abbrev><title>Rules of the shed</title><pubdate>2024</pubdate></biblioentry></bibliography>
  <index/>
</article>

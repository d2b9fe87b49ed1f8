# frozen_string_literal: true

require "fileutils"
require "tmpdir"

# A broker process on loopback.
class Broker
  BINARY = ENV.fetch("WOMP") { abort "Set WOMP to the broker's binary: go build -o womp ./cmd/womp" }
  RULE = <<~XML
    <xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
      <xsl:output method="text"/><xsl:param name="unit" select="'EUR'"/>
      <xsl:template match="/"><xsl:value-of select="concat(order/price, ' ', $unit)"/></xsl:template>
    </xsl:stylesheet>
  XML
  SETTINGS = <<~XML
    <queues><queue name="small.>" max-messages="2"/><queue name="once.>" max-failures="1"/></queues>
    <limits max-frame="8MiB"/>
  XML

  attr_reader :address, :tls_address

  def initialize(settings = "", files: {})
    @dir = Dir.mktmpdir("womp")
    FileUtils.mkdir(path("rules"))
    files.merge("rules/price.xsl" => RULE, "config.xml" => "<config>#{SETTINGS}#{settings}</config>")
         .each { |name, text| File.write(path(name), text) }
    @tls = settings.include?("<tls")
    @address = "127.0.0.1:0"
    start
  end

  def path(name) = File.join(@dir, name)

  def start
    @pid = spawn(File.expand_path(BINARY), "serve", "--listen", address, "--http", "off", "--stomp", "off",
                 chdir: @dir, err: path("log"))
    sleep 0.01 until listening?
  end

  def kill
    return unless @pid

    Process.kill(:KILL, @pid)
    Process.wait(@pid)
    @pid = nil
  end

  def restart
    kill
    start
  end

  def remove
    kill
    FileUtils.remove_entry(@dir)
  end

  private

  def listening?
    log = File.read(path("log"))
    raise "the broker did not start: #{log}" if Process.wait(@pid, Process::WNOHANG)

    @tls_address = log[/transport=womps address=(\S+)/, 1]
    @address = log[/transport=womp address=(\S+)/, 1] || (return false)
    !@tls || tls_address
  end
end

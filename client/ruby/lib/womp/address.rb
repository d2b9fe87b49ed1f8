# frozen_string_literal: true

module WOMP
  # Where a server listens.
  class Address
    FORM = %r{\A(?:womp(?<tls>s)?://(?:(?<login>[^:@]*)(?::(?<passcode>.*))?@)?)?
              (?:\[(?<ipv6>[^\]]+)\]|(?<host>[^\s:/@\[\]]+))(?::(?<port>\d{1,5}))?/?\z}ix

    attr_reader :host, :port, :credentials

    def self.list(servers)
      addresses = Array(servers).flat_map { |list| list.to_s.split(",") }.map(&:strip).reject(&:empty?)
      raise ArgumentError, "the list of servers is empty" if addresses.empty?

      addresses.map { |address| new(address) }
    end

    def initialize(text, tls: false)
      match = FORM.match(text)
      unless match && match[:port].to_i < 65_536
        raise ArgumentError, "#{redact(text).inspect} is not HOST:PORT, womp://HOST:PORT or womps://HOST:PORT"
      end

      @tls = tls || !match[:tls].nil?
      @host = match[:ipv6] || match[:host]
      @port = match[:port]&.to_i || (@tls ? 9669 : 9667)
      @credentials = %i[login passcode].to_h { |part| [part, match[part] && decode(match[part])] }.compact
    end

    def tls? = @tls

    def to_s = "womp#{"s" if tls?}://#{host.include?(":") ? "[#{host}]" : host}:#{port}"

    private

    # A comma in a passcode splits the list, and leaves half of the passcode on either side.
    def redact(text) = text.sub(/.*@/m, "…@").sub(%r{(//[^:\[]*:)\d*\D.*}m, '\1…')

    def decode(part) = part.b.gsub(/%\h\h/) { |escape| escape[1..].hex.chr }
  end
end

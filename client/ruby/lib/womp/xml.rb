# frozen_string_literal: true

module WOMP
  # Escapes text, and reads the XML that a server writes.
  module XML
    Element = Struct.new(:name, :attributes, :text, :children)

    ESCAPES = { "&" => "&amp;", "<" => "&lt;", ">" => "&gt;", '"' => "&quot;",
                "\r" => "&#13;", "\n" => "&#10;", "\t" => "&#9;" }.freeze
    ENTITIES = { "amp" => "&", "lt" => "<", "gt" => ">", "quot" => '"', "apos" => "'" }.freeze
    FORBIDDEN = /[\u0000-\u0008\u000B\u000C\u000E-\u001F\uFFFE\uFFFF]/
    START_TAG = %r{([\w:.-]+)((?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(/)?>}
    ATTRIBUTE = /([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')/
    BYTE_ORDERS = { "\xFF\xFE".b => "UTF-16LE", "\xFE\xFF".b => "UTF-16BE", "\xEF\xBB".b => "UTF-8" }.freeze
    CHARSET = /;\s*charset="?([\w.:-]+)/i
    DECLARED_ENCODING = /\A<\?xml\s[^>]*\bencoding\s*=\s*["']([\w.-]+)/
    NO_ATTRIBUTES = {}.freeze

    class << self
      def escape(text) = text.gsub(/[&<>\r]/, ESCAPES)

      # Writes text as CDATA where that is possible and useful, because escaping can make markup several times as long.
      def content(text) = text.include?("<") && !text.match?(/\r|\]\]>/) ? "<![CDATA[#{text}]]>" : escape(text)

      def escape_attribute(text) = text.gsub(/[&<>"\r\n\t]/, ESCAPES)

      # The string in UTF-8, or nil if it is not text. A string that declares no character set is read as UTF-8.
      def utf8(string)
        text = case string.encoding
               when Encoding::UTF_8 then string
               when Encoding::BINARY, Encoding::US_ASCII then string.dup.force_encoding(Encoding::UTF_8)
               else string.encode(Encoding::UTF_8)
               end
        text if text.valid_encoding?
      rescue EncodingError
        nil
      end

      # A document in UTF-8, or nil. The bytes of a file are read by their BOM, the content type or their declaration.
      def document(string, content_type = nil)
        return utf8(string) if string.valid_encoding? && string.encoding != Encoding::BINARY

        bytes = string.b
        utf8(bytes.force_encoding(encoding_of(bytes, content_type)))
      rescue ArgumentError
        nil # Ruby does not know that encoding
      end

      # Returns the root of a document in UTF-8.
      def parse(xml)
        scanner = StringScanner.new(xml)
        open = [Element.new("", NO_ATTRIBUTES, +"", [])]
        while (text = scanner.scan_until(/</))
          open.last.text << unescape(text.chop) if text.bytesize > 1
          read_markup(scanner, open)
        end
        (open.size == 1 && open.first.children.first) || malformed
      end

      private

      def encoding_of(bytes, content_type)
        BYTE_ORDERS[bytes[0, 2]] || content_type.to_s[CHARSET, 1] || bytes[DECLARED_ENCODING, 1] || "UTF-8"
      end

      def read_markup(scanner, open)
        if scanner.skip(START_TAG) then start_element(scanner, open)
        elsif open.size > 1 && scanner.skip(%r{/[^>]+>}) then open.pop
        elsif scanner.skip(/!\[CDATA\[/) then open.last.text << (scanner.scan_until(/\]\]>/) || malformed)[0...-3]
        else
          scanner.skip(/!--.*?-->|\?.*?\?>/m) || malformed
        end
      end

      def start_element(scanner, open)
        element = Element.new(scanner[1], attributes(scanner[2]), +"", [])
        open.last.children << element
        open << element unless scanner[3]
      end

      def attributes(source)
        return NO_ATTRIBUTES if source.empty?

        source.scan(ATTRIBUTE).to_h { |name, double, single| [name, unescape(double || single)] }
      end

      def unescape(text)
        return text unless text.include?("&")

        text.gsub(/&#?\w+;/) do |reference|
          name = reference[1...-1]
          next ENTITIES.fetch(name) { malformed } unless name.start_with?("#")

          [name.start_with?("#x") ? name[2..].hex : name[1..].to_i].pack("U")
        end
      end

      def malformed = raise(ConnectionError, "the server sent malformed XML")
    end
  end
end

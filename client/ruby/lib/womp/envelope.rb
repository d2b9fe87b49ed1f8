# frozen_string_literal: true

module WOMP
  # Turns Ruby arguments into the parts of a request's XML.
  module Envelope
    PUT = %i[content_type correlation_id delay duplicate_id group headers key persistent priority reply_to
             time_to_live xml at every count cron time_zone].freeze
    DURATIONS = %i[ack_timeout delay every heartbeat time_to_live].freeze
    # In a content-type, marks text that travels as base64 because XML cannot carry one of its characters.
    UTF8 = /;\s*charset="?utf-8\b/i
    DOCTYPE = /\A(?>\s+|<!--.*?-->|<\?.*?\?>)*<!DOCTYPE/m

    class << self
      # Describes an exception, as the reason of a NACK can carry it.
      def reason(error) = "#{error.class}: #{XML.utf8(error.message.scrub)}"[0, 500].to_s.gsub(XML::FORBIDDEN, " ")

      # The headers and the body of a PUT.
      def put(destination, body, options)
        check(options, PUT)
        content, type = options[:xml] ? payload(body, options[:content_type]) : body(body, options[:content_type])
        [headers(command: "PUT", destination: destination, **options.except(:xml).merge(content_type: type)), content]
      end

      # Returns options if all of them are known.
      def check(options, known)
        unknown = options.keys - known
        return options if unknown.empty?

        raise ArgumentError, "unknown keyword: #{unknown.first.inspect} (known: #{known.join(", ")})"
      end

      def headers(**values)
        values.each_with_object(+"") { |(name, value), xml| xml << header(name, value) unless value.nil? }
      end

      def frame(headers, body = "")
        xml = "<message><headers>#{headers}</headers>#{body}</message>"
        "#{xml.bytesize}\n#{xml}".force_encoding(Encoding::BINARY)
      end

      private

      def header(name, value)
        case name
        when :headers then value.compact.map { |id, item| named("x-header", id, *typed(id, item)) }.join
        when :params then value.map { |id, item| named("param", id, nil, item) }.join
        when :selector then element("selector", without_form_feeds(value))
        when :at then element("at", value.is_a?(String) ? value : Clock.milliseconds(value.to_r))
        when :persistent then element("delivery-mode", value ? "PERSISTENT" : "NONPERSISTENT")
        else element(name.name.tr("_", "-"), plain(name, value))
        end
      end

      def plain(name, value) = DURATIONS.include?(name) ? Clock.milliseconds(Clock.seconds(name, value)) : value

      # JMS counts a form feed outside quotes as white space, and XML cannot carry one.
      def without_form_feeds(selector)
        XML.utf8(selector.to_s)&.gsub(/'[^']*'|"[^"]*"|\f/) { |found| found == "\f" ? " " : found } || selector
      end

      def element(tag, value) = "<#{tag}>#{XML.escape(text(tag, value))}</#{tag}>"

      def named(tag, id, type, value)
        id = text("the name of a #{tag}", id)
        type &&= %( type="#{XML.escape_attribute(text("the type of #{id}", type))}")
        %(<#{tag} id="#{XML.escape_attribute(id)}"#{type}>#{XML.escape(text("#{tag} #{id}", value))}</#{tag}>)
      end

      def typed(id, value)
        case value
        in String | Symbol then [nil, value]
        in true | false then ["boolean", value]
        in Integer then [value.bit_length < 32 ? "int" : "long", value]
        in Float then ["double", value]
        in [String | Symbol, String | Numeric | true | false] then value
        else raise ArgumentError, "header #{id} is a #{value.class}; use a string, number, boolean or [type, value]"
        end
      end

      def text(what, value)
        string = XML.utf8(value.to_s) or raise ArgumentError, "#{what} is not valid text in its encoding"
        forbidden = string[XML::FORBIDDEN] or return string
        raise ArgumentError, "#{what} holds #{format("U+%04X", forbidden.ord)}, which XML cannot carry"
      end

      # Returns the element and the content type.
      def body(value, type)
        value = string(value)
        text = XML.utf8(value) unless value.encoding == Encoding::BINARY
        return ["<body>#{XML.content(text)}</body>", type] if text && !XML::FORBIDDEN.match?(text)

        [%(<body encoding="base64">#{[text || value].pack("m0")}</body>), text ? in_utf8(type || "text/plain") : type]
      end

      # A DOCTYPE cannot stand inside the envelope, so a document that has one goes as text.
      def payload(value, type)
        xml = XML.document(string(value), type)
        raise ArgumentError, "the XML body is not valid text in the encoding that it has or declares" unless xml

        xml = text("the XML body", xml).sub(/\A\uFEFF?(?:<\?xml\s.*?\?>\s*)?/m, "")
        DOCTYPE.match?(xml) ? body(xml, type || "application/xml") : ["<payload>#{xml}</payload>", type]
      end

      def in_utf8(type) = UTF8.match?(type) ? type : "#{type}; charset=utf-8"

      def string(value)
        String.try_convert(value) or raise ArgumentError, "a body must be a String, not #{value.class}"
      end
    end
  end
end

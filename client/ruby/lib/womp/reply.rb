# frozen_string_literal: true

module WOMP
  # One frame from the server: an answer, a delivery, or a message in a listing.
  class Reply
    ERRORS = { "forbidden" => Forbidden, "in-use" => InUse, "not-found" => NotFound, "queue-full" => QueueFull,
               "rule-failed" => RuleFailed, "stale-ack" => StaleAck, "store-full" => StoreFull,
               "unauthenticated" => Unauthenticated }.freeze
    # With these codes the server does not say whether a request succeeded. The server is going away, or another node is
    # the leader.
    UNAVAILABLE = %w[not-leader shutting-down store-failed].freeze
    SPECIAL_FLOATS = { "nan" => Float::NAN, "inf" => Float::INFINITY, "-inf" => -Float::INFINITY }.freeze

    attr_reader :x_headers, :code

    def initialize(root)
      @parts = root.children.to_h { |part| [part.name, part] }
      @headers = {}
      @x_headers = {}
      @code = nil
      @parts["headers"]&.children&.each { |header| read(header) }
    end

    def [](name) = @headers[name]

    def error = code && ERRORS.fetch(code, ServerError).new(self["error"], code)

    def unavailable? = UNAVAILABLE.include?(code)

    def messages = (@parts["messages"]&.children || []).map { |message| Reply.new(message) }

    def body
      element = @parts["body"] or return +""
      return element.text unless element.attributes["encoding"] == "base64"

      bytes = element.text.unpack1("m")
      (Envelope::UTF8.match?(self["content-type"]) && XML.utf8(bytes)) || bytes
    end

    private

    def read(header)
      if header.name == "x-header"
        @x_headers[header.attributes["id"]] = typed(header.attributes["type"], header.text)
      else
        @code = header.attributes["code"] if header.name == "error"
        @headers[header.name] = header.text
      end
    end

    def typed(type, text)
      case type
      when "boolean" then text.strip.casecmp?("true")
      when "byte", "short", "int", "long" then text.to_i
      when "float", "double" then SPECIAL_FLOATS.fetch(text.downcase[/-?inf|nan/]) { text.to_f }
      else text
      end
    end
  end
end

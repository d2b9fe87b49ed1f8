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

    def error = code && server_error(code, self["error"])

    def unavailable? = UNAVAILABLE.include?(code)

    def messages = (@parts["messages"]&.children || []).map { |message| Reply.new(message) }

    def schedules = @parts["stats"].children.select { _1.name == "schedule" }.map { Schedule.new(_1.attributes) }

    def destinations = @parts["stats"].children.select { _1.name == "destination" }.map { stats(_1.attributes) }

    # Returns the count of a MOVE, or raises the reason why the MOVE left messages behind.
    def moved_count
      cause = @parts["headers"].children.find { _1.name == "incomplete" } or return self["count"].to_i
      raise server_error(cause.attributes["code"], "moved #{self["count"]}, and left others behind: #{cause.text}")
    end

    def body
      element = @parts["body"] or return +""
      return element.text unless element.attributes["encoding"] == "base64"

      bytes = element.text.unpack1("m")
      (Envelope::UTF8.match?(self["content-type"]) && XML.utf8(bytes)) || bytes
    end

    private

    def server_error(code, text) = ERRORS.fetch(code, ServerError).new(text, code)

    def stats(attributes)
      counts = Stats.members.to_h { |member| [member, attributes[member.name.tr("_", "-")].to_i] }
      oldest = Time.at(0, counts[:oldest], :millisecond) if counts[:oldest].positive?
      Stats.new(**counts, name: attributes["name"], oldest: oldest)
    end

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

# frozen_string_literal: true

module WOMP
  # The server's confirmation of a message. message_id may be nil for a duplicate.
  class Receipt
    attr_reader :message_id

    def initialize(reply) # :nodoc:
      @message_id = reply["message-id"]
      @duplicate = reply["duplicate"] == "true"
    end

    # Whether the server had the message already: from an earlier PUT with its duplicate_id, or from this one,
    # before a connection was lost.
    def duplicate? = @duplicate
  end

  # A message that was received. It returns to its queue unless it is acknowledged.
  class Message
    # A String: in UTF-8 if it is text, in Encoding::BINARY if it is bytes.
    attr_reader :body

    def initialize(client, session, reply) # :nodoc:
      @client = client
      @session = session
      @reply = reply
      @body = reply.body
      @settled = reply["ack-id"].nil?
    end

    # The application's own headers, by name: strings, integers, floats and booleans.
    def headers = @reply.x_headers

    def message_id = @reply["message-id"]
    def destination = @reply["destination"]
    def correlation_id = @reply["correlation-id"]
    def content_type = @reply["content-type"]
    def reply_to = @reply["reply-to"]
    def key = @reply["key"]
    def group = @reply["group"]
    def original_destination = @reply["original-destination"]
    def dead_reason = @reply["dead-reason"]
    def priority = (@reply["priority"] || 4).to_i
    def delivery_count = @reply["delivery-count"].to_i
    def redelivered? = @reply["redelivered"] == "true"

    # The time-to-live that a dead letter had, in seconds. It no longer expires.
    def original_time_to_live = @reply["original-time-to-live"]&.then { |milliseconds| milliseconds.to_i / 1000.0 }
    def persistent? = @reply["delivery-mode"] != "NONPERSISTENT"
    def timestamp = Time.at(0, @reply["timestamp"].to_i, :millisecond)
    def binary? = body.encoding == Encoding::BINARY

    # Whether the message no longer needs an acknowledgement.
    def settled? = @settled

    # Removes the message for good, and returns once that is on disk.
    def ack = settle(command: "ACK")

    # Returns the message to its queue, to come again after delay seconds; or, with dead, dead-letters it.
    def nack(delay: nil, reason: nil, dead: false)
      settle(command: "NACK", delay: delay, reason: reason, dead: dead || nil)
    end

    # Restarts the ack_timeout.
    def touch
      @session.perform(:connection_bound, command: "TOUCH", ack_id: @reply["ack-id"]) unless settled?
      nil
    end

    # Answers a request, with the options of Client#put. Returns a Receipt, or nil if the requester has gone. A missing
    # requester is not an error, because an error would cause the request to be handled again.
    def reply(body, **options)
      @client.put(reply_destination, body, **reply_options(options))
    rescue NotFound
      raise unless reply_to.start_with?("temp-")
    end

    def inspect = "#<#{self.class} #{message_id} from #{destination}, #{body.bytesize} bytes>"

    private

    def reply_destination = reply_to || raise(ArgumentError, "message #{message_id} has no reply_to to answer")

    def reply_options(options) = { correlation_id: correlation_id || message_id, **options }

    # Makes the caller responsible for settling the message, and returns the ack-id. Returns nil if the message is
    # settled already.
    def take_ack_id
      return if settled?

      @settled = true
      @reply["ack-id"]
    end

    def settle(**headers)
      call = submit(headers)
      @session.await(call) if call
      nil
    end

    def submit(headers, &on_result)
      return if settled?

      call = Call.new(:connection_bound, Envelope.headers(ack_id: @reply["ack-id"], **headers), &on_result)
      @session.post(call)
      take_ack_id
      call
    end

    # Yields, and acknowledges only if the block runs to its end: Timeout and Thread#kill leave a block the way that
    # break does, and must not lose a message.
    def handle(wait:)
      finished = false
      value = yield self
      finished = true
      wait ? ack : settle_async(command: "ACK")
      value
    rescue Exception => e # rubocop:disable Lint/RescueException
      reason = Envelope.reason(e)
      raise
    ensure
      settle_async(command: "NACK", reason: reason) unless finished
    end

    def settle_async(**headers)
      submit(headers) do |result|
        @session.logger&.warn("womp: message #{message_id} may come again: #{result.message}") if result.is_a?(Error)
      end
    rescue ClosedError
      nil # closing has returned it to its queue
    end
  end
end

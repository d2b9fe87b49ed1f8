# frozen_string_literal: true

module WOMP
  # Sends and acknowledgements that take effect together. Client#transaction yields one.
  #
  # The client keeps them until the block ends, so that the whole transaction can be sent again after a lost connection.
  class Transaction
    def initialize(session) # :nodoc:
      @session = session
      @parts = [[Envelope.headers(command: "BEGIN"), ""]]
      @ack_ids = []
      @open = true
    end

    # Takes the arguments of Client#put.
    def put(destination, body, **options)
      check_open
      @parts << Envelope.put(destination, body, options)
      nil
    end

    # Answers a request, as Message#reply does.
    def reply(message, body, **options)
      put(message.__send__(:reply_destination), body, **message.__send__(:reply_options, options))
    end

    # Acknowledges a message if the transaction commits, and returns it to its queue if not.
    def ack(message)
      check_open
      ack_id = message.__send__(:take_ack_id) or raise ArgumentError, "message #{message.message_id} is settled already"
      @ack_ids << ack_id
      @parts << [Envelope.headers(command: "ACK", ack_id: ack_id), ""]
      @session.post(Call.new(:connection_bound, Envelope.headers(command: "TOUCH", ack_id: ack_id, taken: true)))
      nil
    end

    private

    def check_open = @open || raise(ClosedError, "the transaction has ended")

    def run
      value = yield self
      @open = false
      @session.await(@session.post(Call.new(:commit, Envelope.headers(command: "COMMIT"), parts: @parts)))
      committed = true
      value
    rescue Exception => e # rubocop:disable Lint/RescueException
      reason = Envelope.reason(e)
      raise
    ensure
      @open = false
      roll_back(reason) unless committed
    end

    # One stale ack-id fails a whole request, so each NACK is sent separately. Only the last delivery counts as a
    # failure.
    def roll_back(reason)
      calls = @ack_ids.map do |ack_id|
        flag = ack_id.equal?(@ack_ids.last) ? :recover : :unseen
        nack = Envelope.headers(command: "NACK", ack_id: ack_id, reason: reason, flag => true)
        @session.post(Call.new(:connection_bound, nack))
      end
      @session.await(calls.last) unless calls.empty?
    rescue Error
      nil # the server has returned them
    end
  end
end

# frozen_string_literal: true

module WOMP
  # A request that has no reply yet. The kind says what happens to the call when the connection is lost:
  #
  # [:put, :commit]     sent again under the same number, which the server takes only once
  # [:idempotent]       sent again, which does no harm
  # [:at_most_once]     fails if it had been sent
  # [:connection_bound] fails, because it means nothing to another connection
  class Call
    attr_reader :kind, :wait_until
    attr_accessor :producer, :sequence, :send_count, :cause, :abandoned
    # The id of the transaction that the server holds open on this connection. It is set if only the COMMIT must be
    # resent.
    attr_accessor :open_transaction_id

    # parts are the [headers, body] of the requests that go before a COMMIT.
    # The block runs with the result, on the connection's thread.
    def initialize(kind, headers, body = "", parts: [], wait: nil, &on_result)
      @kind = kind
      @headers = headers
      @body = body
      @parts = parts
      @wait_until = wait && (Clock.now + wait)
      @on_result = on_result
      @result = Mailbox.new
      @producer = @sequence = @cause = @open_transaction_id = nil
      @send_count = 0
      @abandoned = false
    end

    def numbered? = kind == :put || kind == :commit

    # Whether the call may be sent on a new connection.
    def resendable? = kind == :at_most_once ? send_count.zero? : kind != :connection_bound

    def bytesize = @headers.bytesize + @body.bytesize

    def frames(id)
      tag = "<request-id>#{id}</request-id>"
      return Envelope.frame("#{tag}#{@headers}#{variable_headers}", @body) unless kind == :commit

      tag += "<transaction>#{open_transaction_id || id}</transaction>"
      parts = open_transaction_id ? [] : @parts
      parts.map { |headers, body| Envelope.frame("#{tag}#{headers}<quiet/>", body) }.join +
        Envelope.frame("#{tag}#{@headers}#{variable_headers}")
    end

    def finish(result)
      @on_result&.call(result)
      @result.push(result)
    end

    # Waits for the result, which is a Reply or an Error. Returns nil after timeout seconds.
    def result(timeout) = @result.pop(timeout)

    private

    def variable_headers
      return "<producer-id>#{producer.id}</producer-id><sequence>#{sequence}</sequence>" if producer

      "<wait>#{Clock.milliseconds(Clock.remaining(wait_until))}</wait>" if wait_until
    end
  end
end

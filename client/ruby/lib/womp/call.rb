# frozen_string_literal: true

module WOMP
  # A request on its way. Its kind says what happens to it when the connection is lost:
  #
  # [:put, :commit] sent again under the same number, which the server takes only once
  # [:again]        sent again, which does no harm
  # [:once]         fails if it had been sent
  # [:bound]        fails, because it means nothing to another connection
  class Call
    attr_reader :kind, :wait_until
    attr_accessor :producer, :sequence, :sends, :cause, :abandoned
    # The id under which the server holds a COMMIT's parts on this connection, if only the COMMIT must go again.
    attr_accessor :open_as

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
      @producer = @sequence = @cause = @open_as = nil
      @sends = 0
      @abandoned = false
    end

    def numbered? = kind == :put || kind == :commit

    # Whether it may go on another connection.
    def portable? = kind == :once ? sends.zero? : kind != :bound

    def bytesize = @headers.bytesize + @body.bytesize

    def frames(id)
      tag = "<request-id>#{id}</request-id>"
      return Envelope.frame("#{tag}#{@headers}#{variable_headers}", @body) unless kind == :commit

      tag += "<transaction>#{open_as || id}</transaction>"
      (open_as ? [] : @parts).map { |headers, body| Envelope.frame("#{tag}#{headers}<quiet/>", body) }.join +
        Envelope.frame("#{tag}#{@headers}#{variable_headers}")
    end

    def finish(result)
      @on_result&.call(result)
      @result.push(result)
    end

    # A Reply or an Error; nil after timeout seconds.
    def result(timeout) = @result.pop(timeout)

    private

    def variable_headers
      return "<producer-id>#{producer.id}</producer-id><sequence>#{sequence}</sequence>" if producer

      "<wait>#{Clock.milliseconds(Clock.left(wait_until))}</wait>" if wait_until
    end
  end
end

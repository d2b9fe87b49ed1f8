# frozen_string_literal: true

module WOMP
  # The parent of every error of this library. Wrong arguments raise ArgumentError.
  class Error < StandardError; end

  # No server could be reached, or the connection was lost under a request that cannot be repeated.
  class ConnectionError < Error; end

  # No answer came in time. The request may still take effect.
  class TimeoutError < Error; end

  # The client or the subscription is closed.
  class ClosedError < Error; end

  # The server refused a request.
  class ServerError < Error
    # The protocol's name for the cause, such as "queue-full".
    attr_reader :code

    def initialize(text = nil, code = nil)
      super([code, text].compact.join(": "))
      @code = code
    end
  end

  class Forbidden < ServerError; end
  class InUse < ServerError; end
  class NotFound < ServerError; end
  class QueueFull < ServerError; end
  class RuleFailed < ServerError; end
  class StaleAck < ServerError; end
  class StoreFull < ServerError; end
  class Unauthenticated < ServerError; end

  # Some messages of a pipeline were not confirmed.
  class PipelineError < Error
    # A Receipt or an Error for each message, in the order sent.
    attr_reader :results

    def initialize(results)
      errors = results.grep(Error)
      super("#{errors.size} of #{results.size} messages were not confirmed; the first: #{errors.first&.message}")
      @results = results
    end
  end
end

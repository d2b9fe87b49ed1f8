# frozen_string_literal: true

module WOMP
  # Threads that share a subscription, and outlive their handler's errors.
  class Worker
    PREFETCH_PER_THREAD = 2

    def initialize(subscription, logger, handler)
      @subscription = subscription
      @logger = logger
      @handler = handler
    end

    # Runs the threads. However the work ends, handlers that have started finish first.
    def run(concurrency)
      ended = Thread::Queue.new
      threads = Array.new(concurrency) { Thread.new { ended << work } }
      error = ended.pop
      raise error if error
    ensure
      @subscription.__send__(:stop)
      threads&.each(&:join)
      @subscription.close
    end

    private

    # Returns the exception that must end the whole worker, if any.
    def work
      while (message = @subscription.__send__(:receive_unless_closed))
        handle(message)
      end
    rescue Exception => e # rubocop:disable Lint/RescueException
      e
    end

    def handle(message)
      message.__send__(:handle, wait: false, &@handler)
    rescue StandardError => e
      @logger&.warn("womp: message #{message.message_id} failed: #{e.full_message(highlight: false)}")
    end
  end
end

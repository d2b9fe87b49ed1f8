# frozen_string_literal: true

module WOMP
  # A client's state in one process, and the thread that keeps it connected. That thread does all the I/O, so
  # heartbeats go on whatever the others do. The lock guards the outbox and the inbox.
  class Session
    attr_reader :timeout, :logger

    def initialize(dialer, link, timeout, logger)
      @dialer = dialer
      @link = link
      @timeout = timeout
      @logger = logger
      @pid = Process.pid
      @lock = Mutex.new
      @outbox = Outbox.new
      @inbox = Inbox.new(@outbox)
      @alarm, @bell = IO.pipe
      @closing = @trouble = @ended = nil
      @thread = Thread.new { run }.tap { |thread| thread.name = "womp" }
    end

    def inherited? = @pid != Process.pid

    # Yields the inbox under the lock, and sends what it has queued.
    def submit
      raise ClosedError, "this belongs to the parent process's connection" if inherited?

      @lock.synchronize do
        raise @ended.dup if @ended

        ring
        yield @inbox
      end
    end

    # Sends a call and returns it.
    def post(call) = submit { @outbox.push(call) }

    # Sends a request and returns its Reply.
    def perform(kind, **headers) = await(post(Call.new(kind, Envelope.headers(**headers))))

    # Returns a call's Reply or raises its error. If the thread is interrupted, the call is given up.
    def await(call, seconds = timeout)
      result = call.result(seconds) or raise TimeoutError, ["no answer in #{seconds} s", @trouble].compact.join("; ")
      result.is_a?(Reply) ? result : raise(result.dup)
    ensure
      abandon(call) unless result
    end

    def abandon(call)
      @lock.synchronize do
        @outbox.abandon(call)
        late = call.result(0)
        @inbox.give_back(late) if late.is_a?(Reply)
        ring unless @ended
      end
    end

    def forget(correlation_id) = @lock.synchronize { @inbox.forget(correlation_id) }

    # Sends what is queued and waits for the server to finish with it. In a forked process, only lets go.
    def close
      return [@link&.disown, @alarm.close, @bell.close] if inherited?

      @lock.synchronize do
        @closing ||= Clock.now + timeout
        ring unless @ended
      end
      @thread.join
    end

    private

    def ring = @bell.write_nonblock(".", exception: false)

    def run
      @link ? serve : reconnect until @closing && !@link
      finish(ClosedError.new("the client is closed"))
    rescue StandardError => e
      finish(e)
    end

    def finish(error)
      @lock.synchronize do
        @ended = error
        fail_all(error)
        @link&.close
        [@alarm, @bell].each(&:close)
      end
    end

    def fail_all(error) = [@outbox, @inbox].each { |box| box.fail_all(error) }

    def serve
      @alarm.read_nonblock(4096, exception: false)
      replies = @link.exchange(@lock.synchronize { load_link }, @alarm)
      @lock.synchronize { replies.each { |reply| dispatch(reply) } }
    rescue ConnectionError => e
      disconnect("lost the connection to #{@link.address}: #{e.message}")
    end

    # Returns how long the link may wait.
    def load_link
      wait = @inbox.restore
      @outbox.drain(@link)
      return wait unless @closing
      raise ConnectionError, "the server did not close in time" if Clock.now >= @closing

      @link.finish unless @outbox.unsent?
      Clock.left(@closing)
    end

    def dispatch(reply)
      if reply.elsewhere?
        @outbox.declined(reply)
        @dialer.leave(@link, reply)
      end
      return @inbox.deliver(reply) if reply["command"] == "DELIVER"

      @dialer.served if reply["request-id"]
      call = @outbox.answer(reply)
      @inbox.give_back(reply) if call&.abandoned
      notice(reply) unless call || reply["request-id"]
    end

    # An error that answers no request says why the server is about to close the connection.
    def notice(reply)
      raise ConnectionError, reply.error.message if reply.code
    end

    def disconnect(trouble)
      @lock.synchronize do
        @link.close
        @link = nil
        @trouble = trouble
        @outbox.rewind(ConnectionError.new("#{trouble}; the request may or may not have taken effect"))
        @inbox.disconnected
      end
      logger&.warn("womp: #{trouble}; reconnecting") unless @closing
    end

    def reconnect
      sleep @dialer.pause
      @link = @dialer.dial
      @trouble = nil
    rescue ConnectionError => e
      @trouble = "cannot connect to #{e.message}"
    rescue ServerError => e
      @lock.synchronize { fail_all(e) }
    end
  end
end

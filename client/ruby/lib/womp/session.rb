# frozen_string_literal: true

module WOMP
  # A client's state in one process, and the thread that keeps it connected. That thread does all the I/O, so heartbeats
  # go on whatever the other threads do. The lock guards the outbox and the inbox.
  class Session
    attr_reader :timeout, :logger

    def initialize(dialer, connection, timeout, logger)
      @dialer = dialer
      @connection = connection
      @timeout = timeout
      @logger = logger
      @pid = Process.pid
      @lock = Mutex.new
      @outbox = Outbox.new
      @inbox = Inbox.new(@outbox)
      @wake_reader, @wake_writer = IO.pipe
      @closing = @last_failure = @ended = nil
      @thread = Thread.new { run }.tap { |thread| thread.name = "womp" }
    end

    def inherited? = @pid != Process.pid

    # Yields the inbox under the lock, and sends what it has queued.
    def submit
      raise ClosedError, "this belongs to the parent process's connection" if inherited?

      @lock.synchronize do
        raise @ended.dup if @ended

        wake
        yield @inbox
      end
    end

    # Sends a call and returns it.
    def post(call) = submit { @outbox.push(call) }

    # Sends a request and returns its Reply.
    def perform(kind, **headers) = await(post(Call.new(kind, Envelope.headers(**headers))))

    # Returns a call's Reply or raises its error. If the thread is interrupted, the call is given up.
    def await(call, seconds = timeout)
      result = call.result(seconds)
      raise TimeoutError, ["no answer in #{seconds} s", @last_failure].compact.join("; ") unless result

      result.is_a?(Reply) ? result : raise(result.dup)
    ensure
      abandon(call) unless result
    end

    def abandon(call)
      @lock.synchronize do
        @outbox.abandon(call)
        late = call.result(0)
        @inbox.requeue(late) if late.is_a?(Reply)
        wake unless @ended
      end
    end

    def forget(correlation_id) = @lock.synchronize { @inbox.forget(correlation_id) }

    # Sends what is queued and waits for the server to finish with it. In a forked process, it only closes the inherited
    # descriptors.
    def close
      return [@connection&.close_inherited, @wake_reader.close, @wake_writer.close] if inherited?

      @lock.synchronize do
        @closing ||= Clock.now + timeout
        wake unless @ended
      end
      @thread.join
    end

    private

    def wake = @wake_writer.write_nonblock(".", exception: false)

    def run
      @connection ? serve : reconnect until @closing && !@connection
      finish(ClosedError.new("the client is closed"))
    rescue StandardError => e
      finish(e)
    end

    def finish(error)
      @lock.synchronize do
        @ended = error
        fail_all(error)
        @connection&.close
        [@wake_reader, @wake_writer].each(&:close)
      end
    end

    def fail_all(error) = [@outbox, @inbox].each { |box| box.fail_all(error) }

    def serve
      @wake_reader.read_nonblock(4096, exception: false)
      replies = @connection.exchange(@lock.synchronize { queue_frames }, @wake_reader)
      @lock.synchronize { replies.each { |reply| dispatch(reply) } }
    rescue ConnectionError => e
      disconnect("lost the connection to #{@connection.address}: #{e.message}")
    end

    # Queues the frames that are due. Returns how long the connection may wait for input.
    def queue_frames
      wait = @inbox.resubscribe
      @outbox.drain(@connection)
      return wait unless @closing
      raise ConnectionError, "the server did not close in time" if Clock.now >= @closing

      @connection.finish unless @outbox.unsent?
      Clock.remaining(@closing)
    end

    def dispatch(reply)
      if reply.unavailable?
        @outbox.note_not_run(reply)
        @dialer.redirect(@connection, reply)
      end
      return @inbox.deliver(reply) if reply["command"] == "DELIVER"

      @dialer.reset_backoff if reply["request-id"]
      call = @outbox.answer(reply)
      @inbox.requeue(reply) if call&.abandoned
      raise_if_closing(reply) unless call || reply["request-id"]
    end

    # An error that answers no request says why the server is about to close the connection.
    def raise_if_closing(reply)
      raise ConnectionError, reply.error.message if reply.code
    end

    def disconnect(failure)
      @lock.synchronize do
        @connection.close
        @connection = nil
        @last_failure = failure
        @outbox.rewind(ConnectionError.new("#{failure}; the request may or may not have taken effect"))
        @inbox.disconnected
      end
      logger&.warn("womp: #{failure}; reconnecting") unless @closing
    end

    def reconnect
      sleep @dialer.pause
      @connection = @dialer.dial
      @last_failure = nil
    rescue ConnectionError => e
      @last_failure = "cannot connect to #{e.message}"
    rescue ServerError => e
      @lock.synchronize { fail_all(e) }
    end
  end
end

# frozen_string_literal: true

module WOMP
  # A stream of messages from Client#subscribe. It outlives lost connections, and threads may share it.
  class Subscription
    OPTIONS = %i[ack_timeout client_id durable exclusive group_prefetch name no_local params prefetch replace rule
                 selector shared].freeze
    private_constant :OPTIONS

    def initialize(client, session, destination, options) # :nodoc:
      Envelope.check(options, OPTIONS)
      raise ArgumentError, "prefetch is 0; it must be 1 or more" if options[:prefetch].eql?(0)

      @client = client
      @session = session
      @id = SecureRandom.hex(8)
      @mailbox = Mailbox.new
      @closed = @stopped = false
      attach(Envelope.headers(command: "SUBSCRIBE", destination: destination, subscription: @id, ack: "client",
                              **options))
    end

    # The next Message, which the caller must settle; nil if none comes in wait seconds, or after Client#stop.
    def receive(wait: nil)
      raise ClosedError, "this belongs to the parent process's connection" if @session.inherited?

      reply = @mailbox.pop(wait && Clock.seconds(:wait, wait)) { @stopped }
      reply && Message.new(@client, @session, reply)
    end

    # Yields messages until the subscription is closed or Client#stop is called. Each is acknowledged when the block
    # ends, and returned to its queue if the block raises or breaks out.
    def each(&block)
      raise ArgumentError, "each needs a block" unless block

      while (message = receive_unless_closed)
        message.__send__(:handle, wait: false, &block)
      end
      self
    end

    # Ends the subscription. Messages that were received can still be settled; those that were only prefetched go back.
    def close
      return if closed? || @session.inherited?

      @closed = true
      detach
      nil
    rescue ClosedError, ConnectionError
      nil # it ended with its connection
    ensure
      @mailbox.fail_with(ClosedError.new("the subscription is closed"))
    end

    def closed? = @closed

    def inspect = "#<#{self.class} #{@id}#{" closed" if closed?}>"

    private

    def attach(headers)
      attached = @session.await(@session.submit { |inbox| inbox.subscribe(@id, headers, @mailbox) })
    ensure
      detach_later unless attached
    end

    def detach_later
      call = Call.new(:connection_bound, Envelope.headers(command: "UNSUBSCRIBE", subscription: @id, keep: true))
      @session.submit { |inbox| inbox.unsubscribe(@id, call) }
      call
    end

    # Deliveries that were in flight are requeued as they arrive, so the reply to the PING comes after all of them.
    def detach
      begin
        @session.await(detach_later)
      rescue NotFound
        nil # it was not attached to this connection
      end
      @session.perform(:connection_bound, command: "PING")
    end

    def receive_unless_closed
      receive
    rescue ClosedError
      raise if @session.inherited?
    end

    # Takes no lock, so that a signal handler may call it.
    def stop
      @stopped = true
      Thread.new { @mailbox.wake_waiters }
    end
  end
end

# frozen_string_literal: true

module WOMP
  # A connection that reconnects by itself. Threads may share it, and a forked process gets one of its own on first use.
  # Durations are seconds.
  class Client
    MATCH = %i[key message_id selector].freeze
    private_constant :MATCH

    # Connects to the first of servers that accepts the client. servers is an array or a comma-separated string of
    # HOST:PORT, womp:// and womps:// addresses. The default is the variable WOMP_SERVER, or else 127.0.0.1:9667.
    #
    # [login, passcode] for a server with users; by default the variables WOMP_LOGIN and WOMP_PASSCODE
    # [timeout]         how long a call waits for its answer, reconnection included
    # [heartbeat]       how often to show and to check that the connection lives; nil for never
    # [ca_file]         the certificates that womps:// trusts, in place of the system's
    # [logger]          its +warn+ receives lost connections and failed handlers; nil for silence
    def initialize(servers = nil, login: nil, passcode: nil, timeout: 30, heartbeat: 10, ca_file: nil, logger: Kernel)
      raise ArgumentError, "timeout is 0; it must be more" if Clock.seconds(:timeout, timeout).zero?

      @addresses = Address.list(servers || ENV.fetch("WOMP_SERVER", "")[/.*\S.*/m] || "127.0.0.1:9667")
      @dialer = Dialer.new(@addresses, timeout: timeout, heartbeat: (heartbeat unless heartbeat.eql?(0)),
                                       ca_file: ca_file, credentials: { login: login, passcode: passcode })
      @lock = Mutex.new
      @subscriptions = []
      @closed = false
      @session = Session.new(@dialer, @dialer.connect, timeout, logger)
    end

    # Sends a message, and returns a Receipt once the server has it safe. A body in Encoding::BINARY goes as bytes, any
    # other as text, or with <tt>xml: true</tt> as XML. Options: headers, persistent, priority, time_to_live, delay,
    # key, group, duplicate_id, correlation_id, content_type, reply_to. With at (a Time), every or cron, the server
    # keeps the message and sends it on that Schedule; count and time_zone go with those.
    def put(destination, body, **options)
      Receipt.new(session.await(session.post(Call.new(:put, *Envelope.put(destination, body, options)))))
    end

    # Yields a Pipeline, and returns a Receipt for each of its messages. If the server refuses some, it still receives
    # the others, and PipelineError says which were refused.
    def pipeline(&block) = Pipeline.new(session).__send__(:run, &block)

    # Yields a Transaction, commits it if the block runs to its end, and returns the block's value.
    def transaction(&block) = Transaction.new(session).__send__(:run, &block)

    # Takes a Message from a queue; nil if none comes in wait seconds. With a block, yields the message, settles it as
    # Subscription#each does, and returns the block's value. Options: key, message_id, selector, rule, params,
    # ack_timeout.
    def get(destination, wait: 0, **options, &block)
      Envelope.check(options, [*MATCH, :ack_timeout, :params, :rule])
      headers = Envelope.headers(command: "GET", destination: destination, ack: "client", **options)
      call = session.post(Call.new(:idempotent, headers, wait: Clock.seconds(:wait, wait)))
      reply = session.await(call, wait + session.timeout)
      return if reply["status"] == "EMPTY"

      message = Message.new(self, session, reply)
      block ? message.__send__(:handle, wait: true, &block) : message
    end

    # Returns a Subscription; with a block, runs Subscription#each and closes it. Options: selector, rule, params,
    # prefetch, group_prefetch, ack_timeout, exclusive, no_local, name, client_id, durable, shared, replace.
    def subscribe(destination, **options, &block)
      subscription = Subscription.new(self, session, destination, options)
      @lock.synchronize { @subscriptions = [*@subscriptions.reject(&:closed?), subscription] }
      return subscription unless block

      subscription.each(&block)
      nil
    ensure
      subscription&.close if block
    end

    # Runs the block for each message, on concurrency threads, until #stop or a signal. A message whose block raises
    # goes back to its queue, and the work goes on. It takes the options of #subscribe.
    def work(destination, concurrency: 1, **options, &block)
      raise ArgumentError, "work needs a block" unless block
      unless concurrency.is_a?(Integer) && concurrency.positive?
        raise ArgumentError, "concurrency is #{concurrency.inspect}; it must be a whole number, 1 or more"
      end

      subscription = subscribe(destination, prefetch: concurrency * Worker::PREFETCH_PER_THREAD, **options)
      Worker.new(subscription, session.logger, block).run(concurrency)
    end

    # Makes the present subscriptions hand out no more, so that #work and #subscribe return once their blocks have.
    # A block, another thread or a signal handler may call it.
    def stop
      @subscriptions.each { |subscription| subscription.__send__(:stop) }
      nil
    end

    # Deletes a durable subscription and its backlog.
    def unsubscribe(name, client_id: nil)
      session.perform(:at_most_once, command: "UNSUBSCRIBE", name: name, client_id: client_id, remove: true)
      nil
    end

    # Sends a message and returns the Message that answers it, or raises TimeoutError. It takes the options of #put.
    def request(destination, body, timeout: session.timeout, **options)
      deadline = Clock.now + Clock.seconds(:timeout, timeout)
      id = options[:correlation_id]&.to_s&.strip || SecureRandom.hex(16)
      parts = Envelope.put(destination, body, options.merge(correlation_id: id, reply_to: "auto"))
      answers = Mailbox.new
      call = session.submit { |inbox| inbox.send_request(id, answers, *parts) }
      session.await(call, timeout)
      reply = answers.pop(Clock.remaining(deadline))
      raise TimeoutError, "no reply from #{destination} in #{timeout} s" unless reply

      Message.new(self, session, reply)
    ensure
      @session.forget(id) if call
    end

    # Yields a queue's messages and takes none; without a block, returns an Enumerator. Options: key, message_id,
    # selector, rule, params.
    def browse(destination, **options)
      Envelope.check(options, [*MATCH, :params, :rule])
      return enum_for(:browse, destination, **options) unless block_given?

      each_page(command: "BROWSE", destination: destination, **options) do |page|
        page.messages.each { |reply| yield Message.new(self, session, reply) }
      end
    end

    # Yields each Schedule that the user may manage, oldest first; without a block, returns an Enumerator.
    def schedules(&block)
      return enum_for(:schedules) unless block

      each_page(command: "SCHEDULES") { |page| page.schedules.each(&block) }
    end

    # Ends a schedule. The messages that it has sent stay in their queues.
    def unschedule(id)
      session.perform(:at_most_once, command: "UNSCHEDULE", message_id: id)
      nil
    end

    # Deletes a queue's messages, or those that match key, message_id or selector, and returns how many. A match that is
    # nil or empty is refused, so that a mistake does not empty the queue. With remove, the queue goes as well.
    def delete(destination, remove: false, **match)
      match = Envelope.check(match, MATCH).transform_values(&:to_s)
      reply = session.perform(:at_most_once, command: "DEL", destination: destination, remove: remove || nil, **match)
      reply["count"].to_i
    end

    # Moves a queue's messages, or those that match message_id or selector, and returns how many. Without to, each dead
    # letter returns to where it died. If some messages stay behind, a ServerError says why, and how many moved.
    def move(destination, to: nil, **match)
      match = Envelope.check(match, MATCH - [:key]).transform_values(&:to_s)
      session.perform(:at_most_once, command: "MOVE", destination: destination, to: to, **match).moved_count
    end

    # Returns the Stats of each destination that a name or a wildcard matches, or of all, sorted by name.
    def stats(destination = nil)
      session.perform(:idempotent, command: "STATS", destination: destination).destinations
    end

    # Closes the subscriptions and the connection. Unsettled messages return to their queues.
    def close
      @subscriptions.each(&:close)
      nil
    ensure
      @closed = true
      @session.close
    end

    def closed? = @closed

    def inspect = "#<#{self.class} #{@addresses.join(", ")}#{" closed" if closed?}>"

    private

    def session
      raise ClosedError, "the client is closed" if closed?

      @lock.synchronize { reset_after_fork if @session.inherited? } if @session.inherited?
      @session
    end

    def each_page(**headers)
      after = nil
      loop do
        page = session.perform(:idempotent, after: after, **headers)
        yield page
        after = page["next"] or return
      end
    end

    # A forked process shares neither the socket nor the producer's numbers with its parent.
    def reset_after_fork
      @session.close
      @subscriptions = []
      @session = Session.new(@dialer, nil, @session.timeout, @session.logger)
    end
  end
end

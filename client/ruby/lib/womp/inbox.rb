# frozen_string_literal: true

module WOMP
  # Routes deliveries to subscriptions and to requests that await an answer, and subscribes again after a lost
  # connection. It does no I/O.
  class Inbox
    # attach_at is when to subscribe again; nil while it is attached or a SUBSCRIBE is on its way.
    Route = Struct.new(:headers, :mailbox, :attached, :attach_at, :call)
    Question = Struct.new(:mailbox, :taken)

    RETRY_SECONDS = 0.25
    LOST = ConnectionError.new("the request was sent, but the connection that awaited its answer was lost")

    def initialize(outbox)
      @outbox = outbox
      @routes = {}
      @questions = {}
    end

    def subscribe(id, headers, mailbox)
      route = @routes[id] = Route.new(headers, mailbox)
      route.call = Call.new(:again, headers) { |result| route.attached = result.is_a?(Reply) }
      @outbox.push(route.call)
    end

    # Sends the UNSUBSCRIBE, and gives back the deliveries that nobody has seen.
    def unsubscribe(id, call)
      route = @routes.delete(id)
      @outbox.abandon(route.call) if route
      @outbox.push(call)
      route&.mailbox&.clear&.each { |reply| give_back(reply) }
    end

    # Sends a PUT whose answer is to go to the mailbox. That answer can come only on the connection
    # where the server took the PUT.
    def ask(correlation_id, mailbox, headers, body)
      raise ArgumentError, "a request with correlation_id #{correlation_id} is waiting" if @questions[correlation_id]

      question = @questions[correlation_id] = Question.new(mailbox)
      call = Call.new(:put, headers, body) do |result|
        question.taken = true
        mailbox.break_off(LOST) if result.is_a?(Reply) && result["duplicate"] && call.sends > 1
      end
      @outbox.push(call)
    end

    def forget(correlation_id) = @questions.delete(correlation_id)

    def deliver(reply)
      target = reply["ack-id"] ? @routes[reply["subscription"]] : @questions[reply["correlation-id"]]
      target ? target.mailbox.push(reply) : give_back(reply)
    end

    # Returns a delivery to its queue as if it had never left.
    def give_back(reply)
      return unless reply["ack-id"]

      @outbox.push(Call.new(:bound, Envelope.headers(command: "NACK", ack_id: reply["ack-id"], unseen: true)))
    end

    def disconnected
      @questions.each_value { |question| question.mailbox.break_off(LOST) if question.taken }
      @routes.each_value do |route|
        route.mailbox.clear
        route.attach_at = 0 if route.attached
        route.attached = false
      end
    end

    # Subscribes again where that is due. Returns the seconds until it next may be.
    def restore
      waiting = @routes.each_value.select(&:attach_at)
      waiting.each { |route| attach(route) if route.attach_at <= Clock.now }
      RETRY_SECONDS if waiting.any?(&:attach_at)
    end

    def fail_all(error)
      @questions.each_value { |question| question.mailbox.break_off(error) }
      @routes.each_value do |route|
        route.mailbox.clear
        route.mailbox.break_off(error)
      end
      @routes.clear
    end

    private

    # A name is in use until the server notices that the lost connection, which holds it, is dead.
    def attach(route)
      route.attach_at = nil
      route.call = Call.new(:again, route.headers) do |result|
        case result
        when Reply then route.attached = true
        when InUse then route.attach_at = Clock.now + RETRY_SECONDS
        else route.mailbox.break_off(result)
        end
      end
      @outbox.unshift(route.call)
    end
  end
end

# frozen_string_literal: true

module WOMP
  # Routes deliveries to subscriptions and to requests that await an answer, and subscribes again after a lost
  # connection. It does no I/O.
  class Inbox
    # attach_at is when to subscribe again. It is nil while the subscription is attached or a SUBSCRIBE is in flight.
    Route = Struct.new(:headers, :mailbox, :attached, :attach_at, :call)
    PendingRequest = Struct.new(:mailbox, :confirmed)

    RETRY_SECONDS = 0.25
    LOST = ConnectionError.new("the request was sent, but the connection that awaited its answer was lost")

    def initialize(outbox)
      @outbox = outbox
      @routes = {}
      @requests = {}
    end

    def subscribe(id, headers, mailbox)
      route = @routes[id] = Route.new(headers, mailbox)
      route.call = Call.new(:idempotent, headers) { |result| route.attached = result.is_a?(Reply) }
      @outbox.push(route.call)
    end

    # Sends the UNSUBSCRIBE, and requeues the deliveries that the application has not seen.
    def unsubscribe(id, call)
      route = @routes.delete(id)
      @outbox.abandon(route.call) if route
      @outbox.push(call)
      route&.mailbox&.clear&.each { |reply| requeue(reply) }
    end

    # Sends a PUT whose answer is to go to the mailbox. That answer can come only on the connection
    # where the server took the PUT.
    def send_request(correlation_id, mailbox, headers, body)
      raise ArgumentError, "a request with correlation_id #{correlation_id} is waiting" if @requests[correlation_id]

      request = @requests[correlation_id] = PendingRequest.new(mailbox)
      call = Call.new(:put, headers, body) do |result|
        request.confirmed = true
        mailbox.fail_with(LOST) if result.is_a?(Reply) && result["duplicate"] && call.send_count > 1
      end
      @outbox.push(call)
    end

    def forget(correlation_id) = @requests.delete(correlation_id)

    def deliver(reply)
      target = reply["ack-id"] ? @routes[reply["subscription"]] : @requests[reply["correlation-id"]]
      target ? target.mailbox.push(reply) : requeue(reply)
    end

    # Requeues a delivery as if it had never been delivered.
    def requeue(reply)
      return unless reply["ack-id"]

      nack = Envelope.headers(command: "NACK", ack_id: reply["ack-id"], unseen: true)
      @outbox.push(Call.new(:connection_bound, nack))
    end

    def disconnected
      @requests.each_value { |request| request.mailbox.fail_with(LOST) if request.confirmed }
      @routes.each_value do |route|
        route.mailbox.clear
        route.attach_at = 0 if route.attached
        route.attached = false
      end
    end

    # Sends each SUBSCRIBE that is due. Returns the seconds until the next one may be due.
    def resubscribe
      waiting = @routes.each_value.select(&:attach_at)
      waiting.each { |route| attach(route) if route.attach_at <= Clock.now }
      RETRY_SECONDS if waiting.any?(&:attach_at)
    end

    def fail_all(error)
      @requests.each_value { |request| request.mailbox.fail_with(error) }
      @routes.each_value do |route|
        route.mailbox.clear
        route.mailbox.fail_with(error)
      end
      @routes.clear
    end

    private

    # Sends the SUBSCRIBE again. The server refuses a subscription's name as in use until it notices that the lost
    # connection is dead, so that refusal is retried.
    def attach(route)
      route.attach_at = nil
      route.call = Call.new(:idempotent, route.headers) do |result|
        case result
        when Reply then route.attached = true
        when InUse then route.attach_at = Clock.now + RETRY_SECONDS
        else route.mailbox.fail_with(result)
        end
      end
      @outbox.unshift(route.call)
    end
  end
end

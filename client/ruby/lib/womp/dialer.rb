# frozen_string_literal: true

module WOMP
  # Chooses the next server to try, connects to it and logs in.
  class Dialer
    MAX_PAUSE = 0.5
    MAX_DIAL = 10

    def initialize(addresses, timeout:, heartbeat:, ca_file:, credentials:)
      @addresses = addresses
      @timeout = timeout
      @heartbeat = heartbeat
      credentials = addresses.map(&:credentials).reverse.reduce(:merge).merge(credentials.compact)
      @hello = Envelope.frame(Envelope.headers(command: "CONNECT", heartbeat: heartbeat, **credentials))
      @tls = tls_context(ca_file) if addresses.any?(&:tls?)
      @turn = 0
      @attempts = 0
      @leader = nil
      @referred = false
    end

    # Tries each server once; or until the timeout if they are there and have no leader yet.
    def first
      deadline = Clock.now + @timeout
      failures = []
      begin
        sleep pause
        dial
      rescue ConnectionError => e
        failures |= [e.message]
        retry if Clock.now < deadline && (@referred || @attempts < @addresses.size)
        raise ConnectionError, "cannot connect to #{failures.join("; ")}"
      end
    end

    # Makes one attempt, and returns a Link. A ServerError is a refusal that another attempt would not change.
    def dial
      address = next_address
      deadline = Clock.now + [@timeout.fdiv(@addresses.size), MAX_DIAL].min
      link = Link.new(address, open_socket(address, deadline), @heartbeat)
      greet(link, deadline)
    rescue Error => e
      link&.close
      raise e.is_a?(ConnectionError) ? ConnectionError.new("#{address}: #{e.message}") : e
    end

    # Seconds to wait before the next attempt: none until every server has had its turn.
    def pause
      excess = @attempts - @addresses.size
      excess.positive? ? [0.02 * excess, MAX_PAUSE].min * rand(0.5..1.0) : 0
    end

    # Notes that the connection is doing useful work.
    def served
      @attempts = 0
    end

    # Leaves a server that will not serve, for the leader if it names one. TLS is never given up on the way.
    def leave(link, reply)
      @referred = true
      @leader = Address.new(reply["leader"], tls: link.address.tls?) if Address::FORM.match?(reply["leader"])
      raise ConnectionError, reply.error.message
    end

    private

    def next_address
      @attempts += 1
      address = @leader || @addresses[(@turn += 1).pred % @addresses.size]
      @leader = nil
      address
    end

    def greet(link, deadline)
      link << @hello
      until (reply = link.exchange(Clock.left(deadline)).first)
        raise ConnectionError, "no answer to CONNECT" if Clock.now >= deadline
      end
      leave(link, reply) if reply.elsewhere?
      raise reply.error if %w[unauthenticated forbidden bad-header].include?(reply.code)
      raise ConnectionError, reply.error.message if reply.code

      link
    end

    def open_socket(address, deadline)
      left = Clock.left(deadline)
      socket = Socket.tcp(address.host, address.port, connect_timeout: left, resolv_timeout: left)
      socket.setsockopt(:TCP, :NODELAY, true)
      address.tls? ? secure(socket, address.host, deadline) : socket
    rescue StandardError => e
      socket&.close
      raise ConnectionError, e.message
    end

    def tls_context(ca_file)
      require "openssl"
      raise ArgumentError, "ca_file #{ca_file} cannot be read" if ca_file && !File.readable?(ca_file)

      store = OpenSSL::X509::Store.new
      ca_file ? store.add_file(ca_file.to_s) : store.set_default_paths
      context = OpenSSL::SSL::SSLContext.new
      context.set_params(cert_store: store, verify_mode: OpenSSL::SSL::VERIFY_PEER,
                         min_version: OpenSSL::SSL::TLS1_2_VERSION,
                         verify_hostname: false) # secure checks it, and IP addresses too
      context
    rescue OpenSSL::X509::StoreError => e
      raise ArgumentError, "ca_file #{ca_file} holds no PEM certificate: #{e.message}"
    end

    def secure(socket, host, deadline)
      tls = OpenSSL::SSL::SSLSocket.new(socket, @tls || tls_context(nil))
      tls.hostname = host unless host.match?(/\A[\d.]+\z|:/) # SNI carries names only
      while (wait = tls.connect_nonblock(exception: false)).is_a?(Symbol)
        socket.public_send(wait, Clock.left(deadline)) or raise ConnectionError, "the TLS handshake timed out"
      end
      tls.post_connection_check(host)
      tls
    end
  end
end

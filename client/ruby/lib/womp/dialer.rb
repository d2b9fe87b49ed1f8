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
      credentials = environment_credentials.merge(credentials) unless credentials.key?(:login)
      @connect_frame = Envelope.frame(Envelope.headers(command: "CONNECT", heartbeat: heartbeat, **credentials))
      @tls = tls_context(ca_file) if addresses.any?(&:tls?)
      @next_index = 0
      @attempts = 0
      @leader = nil
      @redirected = false
    end

    # Makes the first connection. It tries each server once, but keeps trying until the timeout if the servers answer
    # and have no leader yet.
    def connect
      deadline = Clock.now + @timeout
      failures = []
      begin
        sleep pause
        dial
      rescue ConnectionError => e
        failures |= [e.message]
        retry if Clock.now < deadline && (@redirected || @attempts < @addresses.size)
        raise ConnectionError, "cannot connect to #{failures.join("; ")}"
      end
    end

    # Makes one attempt, and returns a Connection. A ServerError is a refusal that another attempt would not change.
    def dial
      address = next_address
      deadline = Clock.now + [@timeout.fdiv(@addresses.size), MAX_DIAL].min
      connection = Connection.new(address, open_socket(address, deadline), @heartbeat)
      log_in(connection, deadline)
    rescue Error => e
      connection&.close
      raise e.is_a?(ConnectionError) ? ConnectionError.new("#{address}: #{e.message}") : e
    end

    # Returns the seconds to wait before the next attempt. There is no wait until every server has been tried.
    def pause
      excess = @attempts - @addresses.size
      excess.positive? ? [0.02 * excess, MAX_PAUSE].min * rand(0.5..1.0) : 0
    end

    # Resets the backoff, once the server has answered a request.
    def reset_backoff
      @attempts = 0
    end

    # Fails the connection to a server that will not serve. If the reply names a leader, the next attempt goes to that
    # leader. A redirection never drops TLS.
    def redirect(connection, reply)
      @redirected = true
      @leader = Address.new(reply["leader"], tls: connection.address.tls?) if Address::FORM.match?(reply["leader"])
      raise ConnectionError, reply.error.message
    end

    private

    def environment_credentials = { login: ENV.fetch("WOMP_LOGIN", nil), passcode: ENV.fetch("WOMP_PASSCODE", nil) }

    def next_address
      @attempts += 1
      address = @leader || @addresses[@next_index % @addresses.size]
      @next_index += 1 unless @leader
      @leader = nil
      address
    end

    def log_in(connection, deadline)
      connection << @connect_frame
      until (reply = connection.exchange(Clock.remaining(deadline)).first)
        raise ConnectionError, "no answer to CONNECT" if Clock.now >= deadline
      end
      redirect(connection, reply) if reply.unavailable?
      raise reply.error if %w[unauthenticated forbidden bad-header].include?(reply.code)
      raise ConnectionError, reply.error.message if reply.code

      connection
    end

    def open_socket(address, deadline)
      left = Clock.remaining(deadline)
      socket = Socket.tcp(address.host, address.port, connect_timeout: left, resolv_timeout: left)
      socket.setsockopt(:TCP, :NODELAY, true)
      address.tls? ? start_tls(socket, address.host, deadline) : socket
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
                         verify_hostname: false) # start_tls checks the host name, and IP addresses too
      context
    rescue OpenSSL::X509::StoreError => e
      raise ArgumentError, "ca_file #{ca_file} holds no PEM certificate: #{e.message}"
    end

    def start_tls(socket, host, deadline)
      tls = OpenSSL::SSL::SSLSocket.new(socket, @tls || tls_context(nil))
      tls.hostname = host unless host.match?(/\A[\d.]+\z|:/) # SNI carries names only
      while (wait = tls.connect_nonblock(exception: false)).is_a?(Symbol)
        socket.public_send(wait, Clock.remaining(deadline)) or raise ConnectionError, "the TLS handshake timed out"
      end
      tls.post_connection_check(host)
      tls
    end
  end
end

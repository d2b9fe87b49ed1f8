# frozen_string_literal: true

require "socket"

# Stands between a client and a broker. Its block sees each frame of the first connection, and says what happens to it:
#
# [:cut]     the client's side is closed, and the frame is lost
# [:last]    a reply is passed on, and then the client's side is closed
# [:hold]    the frame waits: a request until #release, a reply for ever
# [a String] is the proxy's own answer to a request
class Proxy
  def initialize(target, &script)
    @target = target.split(":")
    @listener = TCPServer.new("127.0.0.1", 0)
    @held = []
    @sockets = []
    @threads = [Thread.new { accept(script) }]
  end

  def address = "127.0.0.1:#{@listener.addr[1]}"

  # Sends the held requests on the first connection, and waits until the broker has run them and closed it.
  def release
    @sockets[1].write(*@held)
    @sockets[1].close_write
    @threads[2].join
  end

  def close
    @threads.each(&:kill).each(&:join)
    [@listener, *@sockets].each(&:close)
  end

  private

  def accept(script)
    loop do
      @sockets << (client = @listener.accept) << (server = TCPSocket.new(*@target))
      pass(client, server, :request, script)
      pass(server, client, :reply, script)
      script = nil
    end
  end

  def pass(from, to, direction, script)
    client = direction == :request ? from : to
    @threads << Thread.new do
      while (xml = read(from))
        act(script&.call(direction, xml), xml, client, to)
      end
      quietly { to.shutdown(:WR) } if direction == :reply || !script || @held.empty?
    end
  end

  def act(action, xml, client, to)
    case action
    when :hold then @held << frame(xml) unless to == client
    when String then quietly { client.write(frame(action)) }
    else
      quietly { to.write(frame(xml)) } unless action == :cut
      quietly { client.shutdown } if %i[cut last].include?(action)
    end
  end

  def frame(xml) = "#{xml.bytesize}\n#{xml}"

  def read(socket) = quietly { (length = socket.gets) && socket.read(length.to_i) }

  def quietly
    yield
  rescue SystemCallError, IOError
    nil
  end
end

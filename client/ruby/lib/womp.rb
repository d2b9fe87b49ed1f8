# frozen_string_literal: true

require "io/wait"
require "securerandom"
require "socket"
require "strscan"

require_relative "womp/version"
require_relative "womp/errors"
require_relative "womp/clock"
require_relative "womp/xml"
require_relative "womp/envelope"
require_relative "womp/stats"
require_relative "womp/reply"
require_relative "womp/address"
require_relative "womp/connection"
require_relative "womp/dialer"
require_relative "womp/mailbox"
require_relative "womp/call"
require_relative "womp/outbox"
require_relative "womp/inbox"
require_relative "womp/session"
require_relative "womp/message"
require_relative "womp/schedule"
require_relative "womp/subscription"
require_relative "womp/pipeline"
require_relative "womp/transaction"
require_relative "womp/worker"
require_relative "womp/client"

# A client for the WOMP message broker.
#
#   WOMP.connect("127.0.0.1:9667") do |womp|
#     womp.put("orders", "two crates of pears")
#     womp.get("orders") { |message| puts message.body }
#   end
module WOMP
  # Returns a connected Client; Client.new describes the arguments. With a
  # block, yields the client, closes it afterwards and returns the block's value.
  def self.connect(servers = nil, **options)
    client = Client.new(servers, **options)
    return client unless block_given?

    begin
      yield client
    ensure
      client.close
    end
  end

  private_constant :Address, :Call, :Clock, :Connection, :Dialer, :Envelope, :Inbox, :Mailbox, :Outbox, :Reply,
                   :Session, :Worker, :XML
end

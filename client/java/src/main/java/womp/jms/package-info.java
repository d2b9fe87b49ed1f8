/** A JMS 1.1 provider for WOMP. Start at {@link womp.jms.WompConnectionFactory}. */
package womp.jms;

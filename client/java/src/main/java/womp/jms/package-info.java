/**
 * A JMS provider for WOMP. Start at {@link womp.jms.WompConnectionFactory}.
 *
 * <p>The same source makes a driver for JMS 1.1 and a driver for Jakarta Messaging 3.1. A public
 * method that implements the later API alone therefore has no {@code @Override}.
 */
package womp.jms;

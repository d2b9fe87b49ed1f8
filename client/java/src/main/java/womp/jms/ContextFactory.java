package womp.jms;

/**
 * The methods of a connection factory that make a JMSContext. JMS 1.1 has none, and the Jakarta
 * driver has its own class of this name.
 */
abstract class ContextFactory {}

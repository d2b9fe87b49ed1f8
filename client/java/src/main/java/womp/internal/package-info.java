/**
 * The wire and the reconnection that {@link womp.Client} and the JMS driver share. Nothing here is
 * API: its classes are public only so that both packages can reach them, and any release may change
 * them.
 */
package womp.internal;

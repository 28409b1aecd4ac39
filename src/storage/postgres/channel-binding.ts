import type pg from 'pg';

/**
 * Lets a login succeed only by SCRAM that is bound to the server's certificate. The driver alone would fall back to
 * any other method, and give an impostor the password. Call it before `connect`, so that it hears each message first.
 */
export function requireChannelBinding({ connection }: pg.Client): void {
  const refuse = (what: string): void => {
    connection.stream.destroy();
    connection.emit('error', new Error(`channel_binding=require is not met: the server ${what}`));
  };
  let hasProof = false;
  connection
    .on('authenticationCleartextPassword', () => refuse('asks for the password in clear'))
    .on('authenticationMD5Password', () => refuse('asks for an MD5 password'))
    .on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
      if (!mechanisms.includes('SCRAM-SHA-256-PLUS')) refuse('offers SCRAM without it');
    })
    // The driver checks the proof, and fails the login if it is wrong.
    .on('authenticationSASLFinal', () => {
      hasProof = true;
    })
    .once('readyForQuery', () => {
      if (!hasProof) refuse('lets the user in without SCRAM');
    });
}

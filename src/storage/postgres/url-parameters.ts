import { GemingaError } from '../../base/errors.js';

/** The parameters that a URL may have, and the variables that stand in for them, as in libpq. */
const VARIABLES = {
  host: 'PGHOST',
  port: 'PGPORT',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  dbname: 'PGDATABASE',
  application_name: 'PGAPPNAME',
  options: 'PGOPTIONS',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  target_session_attrs: 'PGTARGETSESSIONATTRS',
  channel_binding: 'PGCHANNELBINDING',
  gssencmode: 'PGGSSENCMODE',
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
} as const;
type ParameterName = keyof typeof VARIABLES;
export type Parameters = Partial<Record<ParameterName, string>>;

/** libpq would make a check for each of these, so whoever set one counts on it. */
const UNMET_VARIABLES = [
  'PGSSLCRL',
  'PGSSLCRLDIR',
  'PGREQUIRESSL',
  'PGREQUIREAUTH',
  'PGREQUIREPEER',
  'PGSSLMINPROTOCOLVERSION',
];
/** The rest of libpq's parameters. Such a name is no piece of a password, wherever it stands. */
const OTHER_LIBPQ_NAME =
  /^(hostaddr|passfile|service|replication|client_encoding|fallback_application_name|keepalives(_idle|_interval|_count)?|tcp_user_timeout|load_balance_hosts|require(_auth|ssl|peer)|krbsrvname|gss(lib|delegation)|ssl(negotiation|compression|password|certmode|crl|crldir|sni|_(min|max)_protocol_version))$/;
/** `URL` refuses a user or a port without a host, which is how a socket's URL is written. */
const BEFORE_EMPTY_HOST = /^\w+:\/\/([^/?]*@)?(?=(:\d*)?([/?]|$))/;
const HOST_LIST = /^\w+:\/\/([^/?]*@)?[^/?@]*,[^/?@]*([/?][^@]*)?$/;

export const FORM =
  'Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any @ : / ? # & % in a part';
export const SEVERAL_HOSTS = 'it names several hosts. Name one that always leads to the primary';

/** No refusal quotes the URL or a value, since any part of a mistyped one may be the password. */
export function invalid(reason: string): GemingaError {
  return new GemingaError('cannot-start', `Invalid PostgreSQL URL: ${reason}`);
}

/** Names a parameter in a refusal, together with the variable that may have set it. */
export function nameOf(name: ParameterName): string {
  return `${name} (or ${VARIABLES[name]})`;
}

export function choiceOf<Value extends string>(
  given: Parameters,
  name: ParameterName,
  values: readonly Value[],
): Value | undefined {
  const value = given[name] as Value | undefined;
  if (value === undefined || values.includes(value)) return value;
  throw invalid(`${nameOf(name)} is not one of the supported ${values.join(', ')}`);
}

/** What the URL says, and for the rest what the environment says. */
export function parametersOf(url: string, environment: NodeJS.ProcessEnv): Parameters {
  const given = parseUrl(url);
  for (const name of Object.keys(VARIABLES) as ParameterName[]) {
    given[name] ||= environment[VARIABLES[name]] || undefined;
  }
  const unmet = UNMET_VARIABLES.find((name) => environment[name]);
  if (unmet) {
    throw new GemingaError(
      'cannot-start',
      `${unmet} is not supported. Unset it, and use sslmode=verify-full`,
    );
  }
  return given;
}

function parseUrl(text: string): Parameters {
  if (!/^postgres(ql)?:\/\//.test(text)) throw invalid(`it does not begin with postgres://. ${FORM}`);
  if (HOST_LIST.test(text)) throw invalid(SEVERAL_HOSTS);
  const withHost = text.replace(BEFORE_EMPTY_HOST, '$&absent');
  if (!URL.canParse(withHost)) throw invalid(`it cannot be parsed. ${FORM}`);
  const url = new URL(withHost);
  if (text.includes('#') || `${url.pathname}${url.search}`.includes('@')) {
    throw invalid(`it has a # or a misplaced @. ${FORM}`);
  }
  return {
    host: withHost === text ? decode(url.hostname.replace(/^\[(.*)\]$/, '$1')) : '',
    port: url.port,
    user: decode(url.username),
    password: decode(url.password),
    dbname: decode(url.pathname.slice(1)),
    ...parseQuery(url.search.slice(1)),
  };
}

/** `searchParams` would turn the + of a password into a space. */
function parseQuery(query: string): Parameters {
  const given: Parameters = {};
  let followsPassword = false;
  for (const [index, pair] of query.split('&').filter(Boolean).entries()) {
    // libpq takes this spelling from JDBC.
    const [name = '', value] = (pair === 'ssl=true' ? 'sslmode=require' : pair).split(/=(.*)/s);
    const isSupported = Object.hasOwn(VARIABLES, name);
    if (!isSupported || value === undefined) {
      // What follows a password may be the rest of it, cut off by a bare &.
      const isSafeToShow =
        isSupported ||
        OTHER_LIBPQ_NAME.test(name) ||
        (!followsPassword && value !== undefined && /^[\w.-]{1,64}$/.test(name));
      const which = isSafeToShow ? `the parameter ${name}` : `parameter number ${index + 1}`;
      if (value === undefined) throw invalid(`${which} has no value. ${FORM}`);
      throw invalid(`${which} is not supported. These are: ${Object.keys(VARIABLES).join(', ')}`);
    }
    given[name as ParameterName] = decode(value);
    followsPassword ||= name === 'password';
  }
  return given;
}

function decode(part: string): string {
  let text: string;
  try {
    text = decodeURIComponent(part);
  } catch {
    throw invalid(`it has a % that begins no escape. ${FORM}`);
  }
  if (/[\0\r\n]/.test(text)) throw invalid('it has a NUL or a line break');
  return text;
}

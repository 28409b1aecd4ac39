import { dynamic, flag, text } from './setting-types.js';

const roles = { expected: 'roles with commas between', accepts: () => true };

export const authorizationSettings = {
  authorizationEnabled: flag(false, 'Check what each role may do. It needs `authenticationEnabled`.'),
  superUserRoles: dynamic(text('', roles, 'The roles that may do everything.')),
  authorizationAllowWildcardsMatching: flag(
    false,
    'Let a `*` at the start or the end of a granted role match any text.',
  ),
  authenticateMetricsEndpoint: flag(
    true,
    'With authentication on, ask for a credential on `/metrics`. Any role will do.',
  ),
};

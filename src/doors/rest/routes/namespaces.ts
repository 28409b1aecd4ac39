import * as v from 'valibot';
import { deleteNamespace } from '../../../broker/api/tenancy-deletion.js';
import { checkLength, readTenantOf } from '../../../catalog/policies.js';
import { namespacesPrefix } from '../../../catalog/records.js';
import { createNamespace } from '../../../catalog/tenancy.js';
import { policiesDocument, policiesFromDocument } from '../../../policy/policies-document.js';
import { jsonObject } from '../body-schemas.js';
import { NAMESPACE_PATH, type Route } from '../route.js';
import { policyReply } from './policies-json.js';

export const namespaceRoutes: readonly Route[] = [
  {
    method: 'GET',
    path: '/admin/v2/namespaces/{tenant}',
    scope: 'tenant',
    summary: "List a tenant's namespaces",
    handle: async ({ broker }, { name }) =>
      (await broker.catalog.listIds(namespacesPrefix(name))).map((namespace) => `${name}/${namespace}`),
  },
  {
    method: 'GET',
    path: NAMESPACE_PATH,
    scope: 'namespace',
    summary: "Get a namespace's policies",
    handle: ({ broker }, { record }) =>
      policyReply(policiesDocument(record.policies, broker.settings.current)),
  },
  {
    method: 'PUT',
    path: NAMESPACE_PATH,
    scope: 'new-namespace',
    summary: 'Create a namespace',
    statuses: { 'not-allowed': 403, 'partition-out-of-range': 406 },
    handle: async (request, name) => {
      const { catalog, settings } = request.broker;
      const policies = policiesFromDocument(request.body(v.optional(jsonObject, {})), {
        settings: settings.current,
        tenant: await readTenantOf(catalog, name),
      });
      checkLength(policies);
      await createNamespace(catalog, name, { policies }, settings.current.maxNamespacesPerTenant);
    },
  },
  {
    method: 'DELETE',
    path: NAMESPACE_PATH,
    scope: 'namespace',
    summary: 'Delete a namespace, and with `force` its topics',
    handle: ({ broker, query }, { name }) => deleteNamespace(broker, name, query.flag('force')),
  },
];

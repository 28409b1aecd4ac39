import * as v from 'valibot';
import type { TenantRecord } from '../../../broker/api/index.js';
import { fields, stringList } from '../body-schemas.js';
import type { RestRequest } from '../rest-request.js';
import type { Route } from '../route.js';

const TENANT_PATH = '/admin/v2/tenants/{tenant}';

const tenantInfo = v.optional(
  fields({ adminRoles: v.nullish(stringList), allowedClusters: v.nullish(stringList) }),
);

function tenantRecordOf(request: RestRequest): TenantRecord {
  const info = request.body(tenantInfo);
  return { adminRoles: [...new Set(info?.adminRoles)], allowedClusters: [...new Set(info?.allowedClusters)] };
}

export const tenantRoutes: readonly Route[] = [
  {
    method: 'GET',
    path: '/admin/v2/tenants',
    scope: 'broker',
    summary: 'List the tenants',
    handle: ({ broker }) => broker.listTenants(),
  },
  {
    method: 'GET',
    path: TENANT_PATH,
    scope: 'tenant',
    summary: "Get a tenant's admin roles and clusters",
    handle: (_request, { record }) => record,
  },
  {
    method: 'PUT',
    path: TENANT_PATH,
    scope: 'new-tenant',
    summary: 'Create a tenant',
    handle: (request, name) => request.broker.addTenant(name, tenantRecordOf(request)),
  },
  {
    method: 'POST',
    path: TENANT_PATH,
    scope: 'tenant',
    need: 'super-user',
    summary: "Replace a tenant's admin roles and clusters",
    handle: (request, { name }) => request.broker.updateTenant(name, tenantRecordOf(request)),
  },
  {
    method: 'DELETE',
    path: TENANT_PATH,
    scope: 'tenant',
    need: 'super-user',
    summary: 'Delete a tenant, and with `force` its namespaces',
    handle: ({ broker, query }, { name }) => broker.deleteTenant(name, query.flag('force')),
  },
];

FROM apache/airflow:3.4.1-python3.14
COPY --chown=airflow pyproject.toml README.md /tmp/dbmig/
COPY --chown=airflow airflow_provider_dbmig /tmp/dbmig/airflow_provider_dbmig
RUN pip install --no-cache-dir "apache-airflow==${AIRFLOW_VERSION}" /tmp/dbmig
